from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.runs.limits import MAX_MESSAGE_LENGTH
from agents.runs.models import Run, Transcript
from tests.support.lab import call_statuses, ok, settled
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually

SWITCH = "system__switch_to_agent"


def test_a_chat_takes_its_title_from_the_first_message_and_can_be_renamed_and_found(lab, member):
    chat = lab.chat(member)
    chat.say("  Plan the\nlaunch " + "x" * 100)
    assert chat.read()["title"] == "Plan the launch " + "x" * 43 + "…"

    ok(member.api.patch(chat.path, json={"title": "Rockets"}))
    assert [found["id"] for found in ok(member.api.get("chats/?search=rocket"))["results"]] == [chat.id]


def test_a_repeated_client_id_returns_the_first_answer(lab, member):
    chat = lab.chat(member)
    with ThreadPoolExecutor() as pool:
        (run_id,) = set(pool.map(lambda _: chat.send("hi", client_id="one"), range(6)))

    settled(member, run_id)
    assert chat.send("other words", client_id="one") == run_id
    assert chat.contents() == ["hi", "ok"]


def test_messages_are_paged_past_a_seq(lab, member):
    chat = lab.chat(member)
    chat.say("one")
    chat.say("two")

    page = ok(member.api.get(f"{chat.path}messages/?after=1&limit=2"))
    assert [message["seq"] for message in page["results"]] == [2, 3]
    assert [message["seq"] for message in ok(member.api.get(page["next"]))["results"]] == [4]


@pytest.mark.parametrize(
    ("body", "status", "attr"),
    [
        ({}, 400, "content"),
        ({"content": " \n"}, 400, "content"),
        ({"content": ["hi"]}, 400, "content"),
        ({"content": 5}, 400, "content"),
        ({"content": "hi", "role": "system"}, 400, "role"),
        ({"content": "x" * (MAX_MESSAGE_LENGTH + 1)}, 413, None),
    ],
)
def test_a_bad_message_is_refused(lab, member, body, status, attr):
    chat = lab.chat(member)

    assert ok(member.api.post(f"{chat.path}messages/", json=body), status)["errors"][0]["attr"] == attr
    assert chat.messages() == []


def test_a_chat_and_its_runs_are_hidden_from_everyone_else(lab, member, admin):
    chat = lab.chat(member)
    run_id = chat.say("hi")["id"]

    for path in (chat.path, f"{chat.path}messages/", f"runs/{run_id}/", f"runs/{run_id}/steps/"):
        assert admin.api.get(path).status_code == 404
    assert admin.api.post(f"{chat.path}messages/", json={"content": "hi"}).status_code == 404
    assert ok(admin.api.get("chats/"))["results"] == ok(admin.api.get("runs/"))["results"] == []


def test_min_role_holds_at_start_at_a_switch_and_after_an_edit(lab, member, operator):
    lab.agent("vault", min_role="operator")
    chat = lab.chat(member)

    assert member.api.post("chats/", json={"agent": "vault"}).status_code == 403
    assert member.api.patch(chat.path, json={"agent": "vault"}).status_code == 403
    ok(operator.api.patch("agents/helper/", json={"min_role": "admin"}))
    assert member.api.post(f"{chat.path}messages/", json={"content": "hi"}).status_code == 403


def test_each_turn_uses_the_chats_agent_as_it_is_then(lab, member, operator):
    chat = lab.chat(member)
    chat.say(play(call("bank__pay", amount=1)))
    lab.agent("poet", tools=[], system_prompt=["Rhyme."])
    assert ok(member.api.patch(chat.path, json={"agent": "poet"}))["agent"] == "poet"
    ok(operator.api.patch("agents/poet/", json={"system_prompt": "Scan."}))

    assert chat.say("next")["agent"] == "poet"
    messages = lab.model.requests[-1]["messages"]
    assert messages[0]["content"] == "Scan."
    assert [message["role"] for message in messages[1:]] == ["user", "assistant", "tool", "assistant", "user"]


def test_deleting_a_chat_stops_it_and_leaves_nothing(lab, member):
    lab.agent("clerk")
    chat = lab.chat(member, tools=["system__invoke_agent"])
    chat.send(play(call("system__invoke_agent", agent_id="clerk", prompt=play(call("bank__hold", tag="a")))))
    eventually(lambda: lab.bank.ran)

    assert member.api.delete(chat.path).status_code == 204
    eventually(lambda: lab.bank.interrupted)
    assert (Run.objects.count(), Transcript.objects.count()) == (0, 0)


def test_a_hand_off_ends_the_turn_and_the_new_agent_answers_with_the_whole_conversation(lab, member):
    lab.agent("billing", tools=[], system_prompt=["You bill."])
    chat = lab.chat(member, tools=[SWITCH])
    chat.say("An earlier turn")
    first = chat.say(play(call(SWITCH, agent_id="billing", prompt="Take over")))

    assert (first["status"], first["stop_reason"], chat.read()["agent"]) == ("completed", "handoff", "billing")
    assert settled(member, chat.read()["run"])["agent"] == "billing"
    messages = lab.model.requests[-1]["messages"]
    assert [message["role"] for message in messages] == ["system", *["user", "assistant"] * 2, "tool", "user"]
    assert [messages[at]["content"] for at in (0, 1, 2, -1)] == ["You bill.", "An earlier turn", "ok", "Take over"]
    assert len(lab.model.requests) == 3


def test_a_call_with_an_unknown_outcome_is_not_repeated_unasked_after_a_hand_off(lab, member):
    wire = call("bank__wire", amount=1)
    lab.agent("billing")
    chat = lab.chat(member, tools=[SWITCH, "bank__wire"])
    chat.say(play(wire, call(SWITCH, agent_id="billing", prompt=play(wire))))

    assert settled(member, chat.read()["run"])["status"] == "parked"
    assert lab.bank.ran == [("wire", 1)]


def test_agents_that_pass_a_chat_back_and_forth_are_stopped(lab, member):
    chat = lab.chat(member, tools=[SWITCH])
    again = Reply(**call(SWITCH, agent_id="helper", prompt="Yours"))
    lab.model.responder = lambda body: again if body["messages"][-1]["role"] == "user" else Reply(echo=True)
    chat.send("go")

    eventually(lambda: "handed off 8 times" in chat.contents("assistant")[-1] if chat.contents("assistant") else None)
    assert call_statuses(settled(member, chat.read()["run"])) == ["failed"]
    assert Run.objects.count() == 9


def test_a_subagent_cannot_hand_the_chat_off(lab, member):
    lab.agent("clerk", tools=[SWITCH])
    chat = lab.chat(member, tools=["system__invoke_agent"])
    prompt = play(call(SWITCH, agent_id="clerk", prompt="Mine"), {"echo": True})

    run = chat.say(play(call("system__invoke_agent", agent_id="clerk", prompt=prompt), {"echo": True}))
    assert ("Only a chat" in run["output"], chat.read()["agent"]) == (True, "helper")
