import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from agents.runs.models import Step
from tests.console.pages import parse, texts
from tests.support.lab import call_statuses, decide, open_items, settled
from tests.support.model_server import call, play

LIVE = {"HX-Request": "true"}
PAY = play(call("bank__pay", amount=500), {"echo": True})


@pytest.fixture
def parked(lab, member):
    """A member's run, and the approval that it waits for."""
    lab.policy()
    run = lab.chat(member).say(PAY)
    return run, open_items(member, run["id"])[0]


def test_an_operator_sees_the_call_but_not_the_chat(parked, member, operator):
    theirs, own = operator.browser.get("/inbox/"), member.browser.get("/inbox/")
    assert texts(theirs, "#inbox-count") == ["1"]
    assert texts(theirs, '[data-panel="choose"] button') == ["Approve", "Edit", "Reject"]
    assert (texts(theirs, ".whence a"), texts(own, ".whence a")) == ([], ["Open the chat"])
    assert texts(own, "[data-panel]") == []


def test_a_member_cannot_approve_by_posting(lab, parked, member):
    card = member.browser.post(f"/inbox/{parked[1]['id']}/", data={"decision": "approve"}, headers=LIVE)
    assert (card.status_code, "An operator must decide this." in card.text) == (403, True)
    assert lab.bank.ran == []


@pytest.mark.parametrize(("typed", "cause"), [("{amount", "JSON"), ("[1]", "object"), ('{"amount": "x"}', "amount")])
def test_a_bad_edit_is_named_and_kept(lab, parked, operator, typed, cause):
    fields = {"decision": "edit", "arguments": typed}
    card = operator.browser.post(f"/inbox/{parked[1]['id']}/", data=fields, headers=LIVE)
    assert cause in texts(card, "[role=alert]")[0]
    assert texts(card, "form:not([hidden]) textarea") == [typed]
    assert lab.bank.ran == []


def test_the_second_decision_is_told_of_the_first(lab, parked, member, operator, admin):
    run, item = parked
    decide(operator, item, "reject", reason="Too much")
    late = admin.browser.post(f"/inbox/{item['id']}/", data={"decision": "approve"}, headers=LIVE)
    assert "operator" in late.headers["HX-Trigger"]
    assert texts(late, ".said") == ["Too much"]
    assert call_statuses(settled(member, run["id"])) == ["denied"]


def test_the_history_is_filtered(lab, parked, member, operator, admin):
    decide(operator, parked[1], "reject", reason="Too much")
    decide(admin, open_items(member, lab.chat(member).say(PAY)["id"])[0])

    def deciders(query):
        return texts(operator.browser.get(f"/inbox/history/?{query}"), "tbody td:nth-child(3)")

    assert deciders("days=1") == ["admin", "operator"]
    assert deciders("status=approved") == ["admin"]
    assert deciders("by=operator") == deciders("q=too+much") == ["operator"]
    assert deciders("kind=question") == []


def test_a_step_shows_what_was_sent_and_what_came_back(lab, operator):
    run = lab.chat(operator, system_prompt=["Be exact."]).say(PAY)
    steps = parse(operator.browser.get(f"/runs/{run['id']}/")).select(".node-body[hx-get]")
    step = operator.browser.get(steps[1]["hx-get"])
    assert texts(step, "[aria-label=Input] pre") == ["Be exact.", PAY, '{ "amount": 500 }', "paid 500"]
    assert texts(step, "[aria-label=Output] pre") == ["paid 500"]


QUERIES = {"chats": 7, "chat": 16, "changes": 12, "earlier": 10, "inbox": 7, "history": 6, "runs": 6, "run": 12}
QUERIES |= {"picker": 5, "item": 6, "branch": 11, "step": 7}


def query_counts(person, chat, run):
    client = Client()
    client.cookies["sessionid"] = person.session_id
    paths = {
        "chats": "/chats/",
        "chat": f"/chats/{chat.id}/",
        "changes": f"/transcripts/{chat.id}/changes/",
        "earlier": f"/transcripts/{chat.id}/earlier/",
        "inbox": "/inbox/",
        "history": "/inbox/history/",
        "runs": "/runs/",
        "run": f"/runs/{run['id']}/",
        "picker": "/chats/new/",
        "item": f"/inbox/{open_items(person, run['id'])[0]['id']}/",
        "branch": f"/runs/{run['id']}/below/{run['id']}/",
        "step": f"/steps/{Step.objects.filter(run=run['id']).latest('number').pk}/",
    }
    counts = {}
    for name, path in paths.items():
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path).status_code == 200
        counts[name] = len(queries)
    return counts


@pytest.mark.parametrize("size", [1, 4])
def test_each_page_makes_a_fixed_number_of_queries(lab, operator, size):
    lab.policy()
    lab.agent("clerk")
    lab.agent(tools=["bank__pay", "system__invoke_agent"])
    delegate = call("system__invoke_agent", agent_id="clerk", prompt="hello")
    payments = {"calls": [["bank__pay", {"amount": amount}] for amount in range(size + 1)]}
    for _ in range(size):
        chat = lab.chat(operator)
        run = chat.say(play(*[delegate] * size, payments))
        decide(operator, open_items(operator, run["id"])[0], "reject")
    assert query_counts(operator, chat, run) == QUERIES
