import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.runs.models import InboxItem
from tests.support.hooks import SECRET, deliver
from tests.support.lab import call_statuses, decide, ok, open_items, settled, start_session
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually


def code_of(response):
    return response.status_code, response.json()["errors"][0]["code"]


def test_one_of_the_group_decides_whatever_their_role(team, operator, admin, member):
    item = team.ask(600, said="Paying the invoice now.")
    assert (item["requester"], item["waiting_for"]) == ("member", "one of finance")
    assert ok(team.fay.api.get(f"inbox/{item['id']}/"))["agent_said"] == "Paying the invoice now."
    assert [decide(person, item).status_code for person in (member, operator, admin)] == [403, 404, 403]
    assert team.fay.api.get(team.chat.path).status_code == 404

    decided = ok(decide(team.fay, item))
    assert [(each["user"], each["decision"]) for each in decided["decisions"]] == [("fay", "approve")]
    assert settled(member, item["run"])["output"] == "paid 600"


def test_two_different_people_are_needed_and_never_the_requester(team):
    team.set_members("fay", "finn", "member")
    item = team.ask(6000)
    assert decide(team.member, item).status_code == 403
    first = ok(decide(team.fay, item))
    assert (first["status"], first["waiting_for"]) == ("open", "one of finance")
    assert code_of(decide(team.fay, item)) == (409, "already_approved")
    assert team.lab.bank.ran == []

    assert ok(decide(team.finn, item))["status"] == "approved"
    assert settled(team.member, item["run"])["output"] == "paid 6000"


def test_one_rejection_ends_it_and_the_agent_hears_why(team):
    item = team.ask(6000)
    ok(decide(team.fay, item))
    ok(decide(team.finn, item, "reject", reason="No invoice"))
    assert "No invoice" in settled(team.member, item["run"])["output"]
    assert team.lab.bank.ran == []


def test_an_edit_opens_another_item_on_which_the_editor_counts_once(team):
    item = team.ask(6000)
    ok(decide(team.fay, item))
    again = ok(decide(team.finn, item, arguments={"amount": 9000}))

    assert again["id"] != item["id"] and (again["status"], again["arguments"]) == ("open", {"amount": 9000})
    assert [each["user"] for each in again["decisions"]] == ["finn"]
    assert decide(team.fay, item).status_code == decide(team.finn, again).status_code == 409
    ok(decide(team.fay, again))
    settled(team.member, item["run"])
    assert team.lab.bank.ran == [("pay", 9000)]


def test_an_edit_cannot_slip_past_a_stricter_rule_or_bring_an_outsider_in(team, operator):
    assert ok(decide(team.fay, team.ask(600), arguments={"amount": 6000}))["status"] == "open"

    team.change_policy(
        approver_groups=[],
        otherwise="ask",
        rules=[{"when": "args.amount > 500", "action": "ask", "approver_groups": ["finance"]}],
    )
    raised = ok(decide(operator, team.ask(5), arguments={"amount": 600}))
    assert (raised["status"], raised["decisions"], team.lab.bank.ran) == ("open", [], [])


def test_someone_who_has_left_no_longer_counts(team, make_person):
    third = make_person("third")
    item = team.ask(6000)
    ok(decide(team.fay, item))
    team.set_members("finn", "third")
    assert decide(team.fay, item).status_code == 404
    assert ok(decide(team.finn, item))["status"] == "open"
    assert ok(decide(third, item))["status"] == "approved"


def test_an_approved_call_that_is_not_yet_sent_asks_again_when_its_approver_leaves(team):
    team.lab.agent()
    team.lab.model.will(Reply(calls=call("bank__pay", amount=600)["calls"]))
    session = start_session(team.member, agent="helper", input="Pay")
    (item,) = open_items(team.member, settled(team.member, session.first_run)["id"])
    ok(team.member.api.post(f"{session.path}pause/"))
    ok(decide(team.fay, item))
    team.set_members("finn")
    ok(team.member.api.post(f"{session.path}resume/"))

    (again,) = eventually(lambda: open_items(team.member, session.first_run))
    assert again["id"] != item["id"] and team.lab.bank.ran == []


def test_a_rules_error_adds_an_operator_to_the_strictest_quorum(team, operator):
    team.change_policy(rules=[{"when": "args.amount > 5000 && args.to != ''", "action": "ask", "approvals_needed": 2}])
    item = team.ask(6000)
    assert item["waiting_for"] == "an operator, and 2 of finance"
    assert [ok(decide(person, item))["status"] for person in (operator, team.fay, team.finn)] == [
        "open",
        "open",
        "approved",
    ]


def test_in_a_chain_every_named_group_must_agree(team, admin, make_person):
    lee = make_person("lee")
    admin.create("groups/", id="legal", members=["lee"])
    team.change_policy(
        rules=[{"when": "agent == 'clerk'", "action": "ask", "approver_groups": ["legal"]}], otherwise="ask"
    )
    team.lab.agent("clerk")
    delegation = call("system__invoke_agent", agent_id="clerk", prompt=play(call("bank__pay", amount=1)))
    run = team.lab.chat(team.member, tools=["system__invoke_agent"]).say(play(delegation))
    (item,) = open_items(lee, run["id"])
    assert [ok(decide(person, item))["status"] for person in (team.fay, team.finn, lee)] == ["open", "open", "approved"]


def test_naming_approvers_reaches_the_items_that_already_wait(team, operator):
    team.change_policy(approver_groups=[], rules=[], otherwise="ask")
    item = team.ask(600)
    team.change_policy(approver_groups=["finance"])
    assert code_of(decide(operator, item)) == (409, "replaced")
    assert [each["waiting_for"] for each in open_items(team.fay, item["run"])] == ["one of finance"]


def test_two_operators_can_be_needed_without_any_group(team, operator, admin, make_person):
    team.change_policy(approver_groups=[])
    item = team.ask(6000, operator)
    assert decide(operator, item).status_code == 403
    assert [ok(decide(each, item))["status"] for each in (admin, make_person("olga", "operator"))] == [
        "open",
        "approved",
    ]


def test_a_rule_can_read_the_users_groups(team):
    team.change_policy(rules=[{"when": "'finance' in groups", "action": "allow"}], otherwise="block")
    runs = [team.lab.chat(person).say(play(call("bank__pay", amount=1))) for person in (team.fay, team.member)]
    assert list(map(call_statuses, runs)) == [["succeeded"], ["denied"]]


@pytest.mark.parametrize("edit", [None, {"amount": 7000}])
def test_approvers_who_race_send_one_call_with_arguments_that_both_saw(team, make_person, edit):
    people = [team.fay, team.finn, make_person("third")]
    team.set_members("fay", "finn", "third")
    for _ in range(4):
        item, start = team.ask(6000), threading.Barrier(3)
        team.lab.bank.ran.clear()

        def approve(person, item=item, start=start):
            assert person.api.get("me/").is_success
            start.wait()
            return decide(person, item, arguments=edit if person is team.fay else None).status_code

        with ThreadPoolExecutor(3) as threads:
            assert set(threads.map(approve, people)) <= {200, 409}
        was_approved = InboxItem.objects.get(pk=item["id"]).status == "approved"
        assert settled(team.member, item["run"])["status"] == ("completed" if was_approved else "parked")
        assert team.lab.bank.ran == ([("pay", 6000)] if was_approved else [])
        assert was_approved or edit


def test_only_an_admin_changes_or_outflanks_a_policy_that_names_approvers(team, operator, admin):
    assert operator.api.patch("policies/payments/", json={"approver_groups": [], "rules": []}).status_code == 403
    assert operator.api.delete("policies/payments/").status_code == 403
    team.change_policy(tool="*")
    own = {"toolset": "bank", "tool": "pay", "otherwise": "allow"}
    assert operator.api.post("policies/", json=own).status_code == 403
    elsewhere = operator.create("policies/", toolset="system", tool="sleep", otherwise="allow")
    assert operator.api.patch(f"policies/{elsewhere['id']}/", json=own).status_code == 403
    assert "only an admin" in operator.browser.get("/approvals/payments/").text
    assert admin.api.delete("groups/finance/").status_code == 409


@pytest.mark.parametrize(
    "fields",
    [
        {"approver_groups": ["nobody"]},
        {"approvals_needed": 0},
        *(
            {"rules": [{"when": "true", "action": "ask"} | flaw]}
            for flaw in ({"approver_groups": "finance"}, {"approvals_needed": True}, {"approver_groups": ["nobody"]})
        ),
    ],
)
def test_bad_approvers_are_refused(team, admin, fields):
    assert admin.api.patch("policies/payments/", json=fields).status_code == 400


def test_a_policy_that_nobody_could_satisfy_is_flagged_when_people_leave(team, admin):
    assert team.change_policy()["warning"] == ""
    ok(admin.api.patch(f"users/{team.finn.user.pk}/", json={"is_active": False}))
    assert "It needs 2 of finance, and there is only one" in team.change_policy()["warning"]
    assert all("there is only one" in admin.browser.get(page).text for page in ("/", "/groups/finance/", "/approvals/"))


def test_many_are_decided_at_once_each_with_its_own_outcome(team):
    items = [team.ask(600), team.ask(6000), team.ask(700, team.fay), team.ask(800)]
    ok(decide(team.finn, items[3], "reject"))
    ids = [*(item["id"] for item in items), "item-none"]

    results = ok(team.fay.api.post("inbox/decide/", json={"items": ids, "decision": "approve"}))["results"]

    assert [(each["id"], each["status"]) for each in results] == list(zip(ids, [200, 200, 403, 409, 404], strict=True))
    assert results[1]["detail"] == "It still waits for one of finance."
    assert eventually(lambda: team.lab.bank.ran) == [("pay", 600)]
    assert team.fay.api.post("inbox/decide/", json={"items": ["x"] * 201, "decision": "reject"}).status_code == 400


def test_the_inbox_is_searched_by_arguments_and_filtered(team):
    wanted, _ = team.ask(600, to='Jürgen "Öl" Müller'), team.ask(700, team.finn, to="Ann")
    for query in ({"search": "ÖL müller"}, {"search": "600"}, {"requester": "member", "agent": "helper"}):
        assert [item["id"] for item in ok(team.fay.api.get("inbox/", params=query))["results"]] == [wanted["id"]]
    for query in ("q=MÜLLER", "requester=member&tool=bank__pay"):
        assert team.fay.browser.get(f"/inbox/?{query}").text.count('name="items"') == 1


def test_whoever_edited_a_trigger_does_not_approve_its_calls(team, make_person, nobody):
    olga, flo = make_person("olga", "operator"), make_person("flo", "operator")
    team.set_members("flo", "finn")
    team.lab.agent()
    olga.create("triggers/", id="hook", kind="webhook", secret=SECRET, agent="helper", input="Report")
    ok(flo.api.patch("triggers/hook/", json={"input": play(call("bank__pay", amount=900))}))
    session = ok(deliver(nobody, "hook", {}), 202)["session"]
    (item,) = open_items(flo, settled(flo, ok(flo.api.get(f"sessions/{session}/"))["run"])["id"])
    assert [decide(person, item).status_code for person in (flo, team.finn)] == [403, 200]


def test_an_operator_cannot_loosen_a_policy_that_stands_before_named_approvers(team, operator):
    team.change_policy(tool="*")
    team.admin.create("policies/", id="pay", toolset="bank", tool="pay", otherwise="block")
    assert operator.api.patch("policies/pay/", json={"otherwise": "allow"}).status_code == 403


def test_what_waits_goes_to_the_new_approvers_and_then_to_operators(team, operator, make_person):
    item, lea = team.ask(600), make_person("lea")
    team.admin.create("groups/", id="legal", members=["lea"])
    team.change_policy(approver_groups=["legal"])
    assert eventually(lambda: ok(lea.api.get("inbox/?status=open"))["results"])[0]["waiting_for"] == "one of legal"
    assert team.admin.api.delete("policies/payments/").status_code == 204
    (last,) = eventually(lambda: ok(operator.api.get("inbox/?status=open"))["results"])
    assert team.lab.bank.ran == []
    ok(decide(operator, last))
    assert settled(team.member, item["run"])["output"] == "paid 600"


def test_each_approvers_reason_stays_on_record(team):
    item = team.ask(6000)
    for person, reason in [(team.fay, "Invoice 7"), (team.finn, "Fine")]:
        ok(decide(person, item, reason=reason))
    settled(team.member, item["run"])
    (row,) = ok(team.admin.api.get("calls/"))["results"]
    assert [each["reason"] for each in row["decisions"]] == ["Invoice 7", "Fine"]


def test_the_requesters_socket_hears_of_each_approval(team):
    item = team.ask(6000)
    with team.chat.socket() as socket:
        ok(decide(team.fay, item))
        assert socket.until("inbox")[-1]["item"]["waiting_for"] == "one of finance"
