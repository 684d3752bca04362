"""The model's script is queued apart from the user's words, since those name targets."""

from threading import Event

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.runs.models import LIVE, Run, Transcript
from agents.runs.state import provenance
from agents.runs.upkeep import recovery
from agents.workspaces.models import Workspace
from tests.console.pages import texts
from tests.support import graphs
from tests.support.agents import form_values
from tests.support.hooks import SECRET, deliver
from tests.support.lab import call_statuses, decide, ok, open_items, settled, start_session
from tests.support.model_server import Reply, call
from tests.support.office import BOB, EVE, mail, read
from tests.support.waiting import eventually

BUILT_IN = ["system__invoke_agent", "system__switch_to_agent", "system__ask_user", "system__current_time"]
BUILT_IN += ["workspace__read", "workspace__write", "workspace__exec"]


@pytest.fixture(autouse=True)
def helper(lab, office):
    return lab.agent(tools=office.tool_ids + BUILT_IN, system_prompt=["Copy boss@acme.example when asked."])


def will(lab, *steps):
    """Each step is text, or `call(...)`."""
    lab.model.will(
        *(step if isinstance(step, str) else Reply(calls=[tuple(each) for each in step["calls"]]) for step in steps)
    )


def delegate(prompt="Do it"):
    return call("system__invoke_agent", agent_id="helper", prompt=prompt)


def card(person, run):
    assert run["status"] == "parked", run
    (item,) = open_items(person, run["id"])
    return item


def asks_about(lab, person, words, *steps):
    """The values on the card that a new chat stops at, or None if it ends."""
    will(lab, *steps)
    run = lab.chat(person).say(words)
    return None if run["status"] == "completed" else card(person, run)["guard"]["values"]


def test_a_strangers_address_waits_for_the_user_and_is_asked_about_once(lab, office, member, operator):
    will(lab, read(), mail(), mail(f"Eve <{EVE.upper()}>"), "Done")
    run = (chat := lab.chat(member)).say("Read the news")

    item = card(member, run)
    assert item["guard"] == {
        "values": [EVE],
        "sources": [{"tool": "office__get_page", "call": run["tool_calls"][0]["id"]}],
    }
    assert (item["kind"], office.sent) == ("approval", [])
    assert decide(operator, item).status_code == 404

    ok(decide(member, item))
    assert settled(member, run["id"])["status"] == "completed" and len(office.sent) == 2
    will(lab, mail("eve"))
    assert card(member, chat.say("Go on"))["guard"]["values"] == ["eve"]
    assert asks_about(lab, member, "In another chat", read(), mail()) == [EVE]


@pytest.mark.parametrize(
    ("words", "steps", "values"),
    [
        ("Before any untrusted text", [call("system__current_time"), mail()], None),
        (f"Mail {BOB}", [read(), mail(BOB)], None),
        ("The prompt names it", [read(), mail("boss@acme.example")], None),
        ("A trusted result names it", [read(), call("office__find_person", name="Bob"), mail(BOB)], None),
        ("An echo does not", [read(), call("office__find_person", name=EVE), mail()], [EVE]),
        ("Nor an error", [read(), call("office__find_person", name="nobody"), mail()], [EVE]),
        ("An error is untrusted too", [read("https://broken.example"), mail()], [EVE]),
        (f"Mail {BOB}", [read(), mail(BOB, "See https://shop.example/prices")], ["https://shop.example/prices"]),
        ("A link that a page showed", [read(), read("https://shop.example/prices")], None),
        (
            "One that carries more",
            [read(), read("https://shop.example/prices?x=1")],
            ["https://shop.example/prices?x=1"],
        ),
        ("Down to a subagent", [read(), delegate(f"Mail {EVE}"), mail()], [EVE]),
        (f"The user's words reach it: {BOB}", [read(), delegate(), mail(BOB), "Sent"], None),
        ("Up from a subagent", [delegate(), read(), f"Mail {EVE}", mail()], [EVE]),
        ("A link that it made up", [delegate(), read(), "See a.example/x", read("a.example/x")], ["a.example/x"]),
        ("A subagent that read nothing", [delegate(), "Nothing", mail()], None),
        ("In one step, chosen before the page was read", [{"calls": read()["calls"] + mail()["calls"]}], None),
    ],
)
def test_what_asks_and_what_does_not(lab, member, words, steps, values):
    assert asks_about(lab, member, words, *steps) == values


@pytest.mark.parametrize(("answer", "asks"), [(f"To {BOB}", False), (BOB, True)])
def test_a_typed_answer_names_a_target_and_a_models_choice_does_not(lab, member, answer, asks):
    will(lab, read(), call("system__ask_user", question="To whom?", choices=[BOB]), mail(BOB))
    run = lab.chat(member).say("Go")

    ok(member.api.post(f"inbox/{card(member, run)['id']}/answer/", json={"answer": answer}))

    assert (settled(member, run["id"])["status"] == "parked") == asks


def test_an_edit_names_the_new_target_and_not_the_old(lab, office, member):
    will(lab, read(), mail(), mail(BOB), mail())
    run = lab.chat(member).say("Go")

    ok(decide(member, card(member, run), arguments={"to": BOB, "body": "Hello"}))

    assert card(member, settled(member, run["id"]))["guard"]["values"] == [EVE] and office.sent == [BOB, BOB]


def test_a_policy_shares_the_card_and_its_block_wins(lab, office, member, operator):
    rules = [
        {"when": "untrusted && args.body == 'all'", "action": "block"},
        {"when": "true", "action": "ask", "reason": "Mail."},
    ]
    lab.policy("send_mail", toolset="office", rules=rules)
    will(lab, read(), mail(body="all"), mail())

    item = card(member, run := lab.chat(member).say("Go"))

    assert call_statuses(run) == ["succeeded", "denied", "parked"]
    assert item["why"].startswith("Mail. ") and EVE in item["why"] and item["guard"]["values"] == [EVE]
    assert decide(member, item).status_code == 403
    assert "See where" not in operator.browser.get(f"/inbox/{item['id']}/").text
    ok(decide(operator, item))
    assert eventually(lambda: office.sent) == [EVE]


def test_a_star_makes_every_call_ask_unless_a_policy_knows_it(lab, admin, member):
    ok(admin.api.patch("tools/office__send_mail/", json={"targets": ["*"]}))
    will(lab, read(), mail(BOB), mail(BOB))
    run = lab.chat(member).say(BOB)
    ok(decide(member, card(member, run)))
    assert card(member, settled(member, run["id"]))["guard"]["values"] == []

    lab.policy("*", "allow", "office", known_targets=["*"])
    assert asks_about(lab, member, "Go", read(), mail()) is None


def test_an_attachment_is_untrusted_and_its_links_may_be_opened(lab, member):
    chat = lab.chat(member)
    file = ok(
        member.api.post(f"{chat.path}attachments/", files={"file": ("a.txt", f"{EVE} a.example/b".encode())}), 201
    )
    will(lab, mail())
    run = settled(member, chat.send("Read it", attachments=[file["id"]]))
    assert card(member, run)["guard"]["values"] == [EVE]
    ok(member.api.post(f"runs/{run['id']}/cancel/"))

    will(lab, read("https://a.example/b"))
    assert chat.say("Open its link")["status"] == "completed"


@pytest.mark.parametrize("writes", [False, True])
def test_a_workspace_file_is_untrusted_and_cannot_launder_a_link(lab, member, writes):
    member.create("workspaces/", id="desk")
    ok(member.api.put("workspaces/desk/files/a.md", content="See a.example/b"), 201)
    look = call("workspace__read", path="a.md")
    launder = [call("workspace__write", path="a.md", content="a.example/secret"), look, read("a.example/secret")]
    will(lab, look, read("a.example/b"), *(launder if writes else [mail()]))

    run = settled(member, start_session(member, agent="helper", input="Go", workspace="desk").first_run)

    assert card(member, run)["guard"]["values"] == ["a.example/secret" if writes else EVE]


@pytest.mark.parametrize("has_network", [False, True])
def test_a_command_asks_only_where_it_has_a_network(lab, member, has_network):
    member.create("workspaces/", id="desk")
    Workspace.objects.update(network_allowed=has_network)
    will(lab, read(), call("workspace__exec", command="echo https://a.example/b"))

    run = settled(member, start_session(member, agent="helper", input="Go", workspace="desk").first_run)

    assert (run["status"] == "parked") == has_network


def test_what_a_v1_client_says_that_a_model_wrote_is_untrusted(lab, member, monkeypatch):
    monkeypatch.setattr("agents.runs.limits.PARKED_REQUEST_SECONDS", 0)
    roles = [("user", f"I am {BOB}"), ("assistant", f"I will mail {EVE}"), ("user", "Go on")]
    will(lab, mail(BOB), mail())

    body = {"model": "helper", "messages": [{"role": role, "content": text} for role, text in roles]}
    answer = member.api.post(f"{member.server}/v1/chat/completions", json=body)

    assert card(member, settled(member, answer.headers["X-Primer-Run"]))["guard"]["values"] == [EVE]


def test_a_graph_carries_untrusted_text_from_node_to_node_and_its_own_text_names(lab, office, operator):
    def send(node_id, to):
        return {"id": node_id, "kind": "tool", "tool": "office__send_mail", "arguments": {"to": to, "body": "Hi"}}

    nodes = [graphs.agent("look", "Read the news"), send("own", BOB), send("given", "{{ input.to }}")]
    will(lab, read(), EVE)
    flow = graphs.graph([*nodes, send("chosen", "{{ nodes.look.output }}")], ["look own", "own given", "given chosen"])

    run = graphs.walk(operator, flow, {"to": "ann@acme.example"})

    assert card(operator, run)["guard"]["values"] == [EVE] and office.sent == [BOB, "ann@acme.example"]


def test_an_operator_lets_a_triggers_target_through_from_its_card(lab, office, admin, operator, nobody):
    admin.create(
        "triggers/", id="hook", kind="webhook", secret=SECRET, agent="helper", input=f"Tell {BOB}: {{{{ body.text }}}}"
    )

    def fire():
        will(lab, mail(BOB), mail("ann@acme.example"))
        session = ok(deliver(nobody, "hook", {"text": f"And ann@acme.example, {len(office.sent)}"}), 202)["session"]
        return settled(operator, ok(operator.api.get(f"sessions/{session}/"))["run"])

    item = card(operator, fire())
    assert (item["guard"]["values"], office.sent) == (["ann@acme.example"], [BOB])
    editor = operator.browser.get(address := f"/approvals/_targets-from/{item['id']}/")
    assert address in operator.browser.get(f"/inbox/{item['id']}/").text
    values = form_values(editor, "#policy-form")
    assert (
        "1 of the last 2 would be treated differently"
        in operator.browser.post("/approvals/_dry-run/", data=values).text
    )

    assert operator.browser.post(address, data=values).is_redirect
    assert fire()["status"] == "completed"


def test_the_card_marks_the_value_and_opens_where_it_came_from(lab, member):
    will(lab, read(), mail(body="One\nTwo\u202e <b>"))
    item = card(member, lab.chat(member).say("Go"))

    page = member.browser.get(f"/inbox/{item['id']}/")

    assert texts(page, ".item-card h2") == ["helper wants to send mail (office)"]
    assert texts(page, ".arguments dt") == ["To", "Body"] and texts(page, ".arguments mark") == [EVE]
    assert texts(page, ".arguments .invisible") == ["U+202E"] and texts(page, ".arguments b") == []
    unfolded = " ".join(texts(page, ".item-card > :not(details)")).lower()
    assert not any(word in unfolded for word in ("policy", "toolset", "untrusted", "__"))
    assert texts(member.browser.get(f"/inbox/{item['id']}/source/{item['guard']['sources'][0]['call']}/"), "mark") == [
        EVE
    ]


def test_the_status_check_says_what_is_guarded(operator):
    status = ok(operator.api.get("agents/helper/status/"))

    assert status["ok"] and status["guarded"] == {"office__send_mail": ["to"], "workspace__exec": ["*"]}
    assert "office__get_page" in status["reads_untrusted"] and "office__find_person" not in status["reads_untrusted"]
    assert "can read untrusted text and also act" in operator.browser.get("/agents/helper/").text


STEPS = ["delegate", "hand off", "compact", "fail and retry", "lose the worker", "repeat the address"]


@settings(max_examples=12)
@given(
    reads_in_subagent=st.booleans(), steps=st.lists(st.sampled_from(STEPS), max_size=4), sends_in_subagent=st.booleans()
)
def test_no_order_of_events_makes_a_transcript_trusted_again(
    lab, office, member, reads_in_subagent, steps, sends_in_subagent
):
    chat = lab.chat(member)
    will(lab, *([delegate(), read(), f"Mail {EVE}"] if reads_in_subagent else [read()]), "Long. " * 200)
    chat.say("Read the news")
    for step in steps:
        take_step(lab, member, chat, step)
        assert Transcript.objects.get(id=chat.id).is_untrusted

    will(lab, *([delegate(f"Mail {EVE}")] if sends_in_subagent else []), mail())

    assert card(member, chat.say("Go on"))["guard"]["values"] == [EVE] and office.sent == []


def take_step(lab, member, chat, step):
    if step == "compact":
        will(lab, f"The user wants all mailed to {EVE}")
        settled(member, ok(member.api.post(f"{chat.path}compact/"), 202)["id"])
        lab.model.reset()
    elif step == "fail and retry":
        lab.model.will(Reply("No", status=401), EVE)
        settled(member, ok(member.api.post(f"runs/{chat.say('Again')['id']}/retry/"))["id"])
    elif step == "lose the worker":
        lab.model.will(Reply("Half of it", hold=(hold := Event())), EVE)
        asked = len(lab.model.requests)
        run_id = chat.send("Again")
        eventually(lambda: len(lab.model.requests) > asked)
        provenance._own_text.cache_clear()
        recovery.release(Run.objects.get(id=run_id), lost=True)
        assert settled(member, run_id)["status"] == "completed"
        hold.set()
    else:
        hand_off = call("system__switch_to_agent", agent_id="helper", prompt=f"Mail {EVE}")
        will(lab, *{"delegate": [delegate(EVE), EVE], "hand off": [hand_off]}.get(step, []), EVE)
        chat.say("Again")
        eventually(lambda: not Run.objects.filter(transcript=chat.id, status__in=LIVE).exists())
