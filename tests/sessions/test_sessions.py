import threading

import pytest

from sessions.actions import SYSTEM_FRAGMENT
from tests.support.graphs import agent, graph, start
from tests.support.lab import call_statuses, decide, ok, open_items, settled, start_session, streamed_text
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually

HOLD = call("bank__hold", tag="a")
PAY = call("bank__pay", amount=1)


def state(session):
    read = session.read()
    return read["status"], read["outcome"]


def act(session, verb):
    return session.person.api.post(f"{session.path}{verb}/")


def test_a_session_runs_to_its_end_with_the_runtimes_fragment(lab, member):
    lab.agent(system_prompt=["Work."])
    session = start_session(member, agent="helper", input={"task": "é"})
    settled(member, session.first_run)

    assert (state(session), session.read()["output"]) == (("ended", "completed"), "ok")
    assert [message["content"] for message in lab.model.requests[0]["messages"]] == [
        f"Work.\n\n{SYSTEM_FRAGMENT}",
        '{"task": "é"}',
    ]
    assert session.read()["workspace"].startswith("workspace-")
    assert member.api.post(f"{session.path}messages/", json={"content": "more"}).status_code == 409
    assert [act(session, verb).status_code for verb in ("pause", "resume", "cancel")] == [409] * 3


def test_a_repeated_client_id_gives_the_first_session(lab, member, operator):
    lab.agent()
    first, again, other = (
        start_session(person, agent="helper", input="hi", client_id="one") for person in (member, member, operator)
    )

    assert first.id == again.id != other.id
    assert operator.api.get(first.path).status_code == 404


@pytest.mark.parametrize(
    ("fields", "attr"),
    [
        ({"input": "hi"}, "agent"),
        ({"agent": "nobody", "input": "hi"}, "agent"),
        ({"agent": "helper"}, "input"),
        ({"agent": "helper", "input": " "}, "input"),
        ({"agent": "helper", "input": "hi", "workspace": "nowhere"}, "workspace"),
    ],
)
def test_a_bad_start_names_its_field(lab, member, fields, attr):
    lab.agent()

    assert ok(member.api.post("sessions/", json=fields), 400)["errors"][0]["attr"] == attr


def test_pausing_lets_a_started_call_finish_and_starts_nothing_more(lab, member):
    lab.agent()
    session = start_session(member, agent="helper", input=play(HOLD, PAY))
    eventually(lambda: lab.bank.ran)
    assert ok(act(session, "pause"))["status"] == "paused"
    lab.bank.release.set()

    eventually(lambda: call_statuses(ok(member.api.get(f"runs/{session.first_run}/"))) == ["succeeded"])
    assert ok(member.api.get(f"runs/{session.first_run}/?wait=0.2"))["status"] == "waiting"
    assert len(lab.model.requests) == 1
    ok(act(session, "resume"))
    assert call_statuses(settled(member, session.first_run)) == ["succeeded"] * 2


def test_an_approval_given_while_paused_takes_effect_on_resuming(lab, operator):
    lab.agent()
    lab.policy()
    session = start_session(operator, agent="helper", input=play(PAY))
    settled(operator, session.first_run)
    assert state(session) == ("waiting", None)
    ok(act(session, "pause"))
    ok(decide(operator, *open_items(operator, session.first_run)))

    assert ok(operator.api.get(f"runs/{session.first_run}/?wait=0.2"))["status"] == "waiting"
    assert (state(session), lab.bank.ran) == (("paused", None), [])
    ok(act(session, "resume"))
    assert (settled(operator, session.first_run)["status"], lab.bank.ran) == ("completed", [("pay", 1)])


def test_a_message_steers_a_session_and_keeps_it_going(lab, member):
    lab.agent()
    hold = threading.Event()
    lab.model.will(Reply("first answer", hold=hold), "second answer")
    session = start_session(member, agent="helper", input="one")
    with session.socket() as socket:
        assert streamed_text(socket.until("delta")) == "first "
        session.send("two")
        hold.set()
        *_, message, run, _ = socket.until("session", lambda frame: frame["session"]["status"] == "ended")

    assert (message["message"]["content"], run["run"]["output"]) == ("second answer", "second answer")
    assert session.read()["output"] == "second answer"
    assert session.read()["run"] != session.first_run


def test_cancel_ends_the_session_though_a_message_is_unread(lab, member):
    lab.agent()
    session = start_session(member, agent="helper", input=play(HOLD))
    eventually(lambda: lab.bank.ran)
    session.send("more")

    assert ok(act(session, "cancel"))["outcome"] == "cancelled"
    assert [each["id"] for each in ok(member.api.get("sessions/?status=ended&agent=helper"))["results"]] == [session.id]


def test_retry_reopens_a_failed_session(lab, member):
    lab.agent()
    lab.model.will(Reply("no", status=400))
    session = start_session(member, agent="helper", input="hi")
    settled(member, session.first_run)
    assert state(session) == ("ended", "failed")

    ok(member.api.post(f"runs/{session.first_run}/retry/"))
    settled(member, session.first_run)
    assert state(session) == ("ended", "completed")


def test_a_session_keeps_the_definitions_that_it_started_with_nested_ones_too(lab, operator):
    lab.agent("clerk", system_prompt=["Old clerk."])
    lab.agent(tools=["bank__hold", "system__invoke_agent"], system_prompt=["Old."])
    script = play(HOLD, call("system__invoke_agent", agent_id="clerk", prompt="hi"))
    session = start_session(operator, agent="helper", input=script)
    eventually(lambda: lab.bank.ran)
    for agent_id in ("helper", "clerk"):
        ok(operator.api.patch(f"agents/{agent_id}/", json={"system_prompt": "New."}))
    lab.bank.release.set()
    settled(operator, session.first_run)
    settled(operator, start_session(operator, agent="helper", input="hi").first_run)

    prompts = [request["messages"][0]["content"].split("\n")[0] for request in lab.model.requests]
    assert prompts == ["Old.", "Old.", "Old clerk.", "Old.", "New."]


def test_a_session_in_flight_keeps_its_model_and_gains_no_tool(lab, operator):
    lab.provider.models.append({"name": "newer", "context_window": 100_000})
    lab.provider.commit(None)
    lab.agent(tools=["bank__hold"])
    session = start_session(operator, agent="helper", input=play(HOLD, PAY))
    eventually(lambda: lab.bank.ran)
    ok(operator.api.patch("agents/helper/", json={"model": "newer", "tools": ["bank__hold", "bank__pay"]}))
    lab.bank.release.set()

    assert call_statuses(settled(operator, session.first_run)) == ["succeeded", "denied"]
    settled(operator, start_session(operator, agent="helper", input="hi").first_run)
    assert [(each["model"], len(each["tools"])) for each in lab.model.requests] == [("fake", 1)] * 3 + [("newer", 2)]


def test_a_chat_a_session_and_a_graph_use_one_agent_at_once_and_share_nothing(lab, operator):
    inputs = [play(call("bank__hold", tag=tag), {"echo": True}) for tag in ("chat", "session", "node")]
    runs = [
        lab.chat(operator).send(inputs[0]),
        start_session(operator, agent="helper", input=inputs[1]).first_run,
        start(operator, graph([agent("ask", "{{ input }}")], output="{{ nodes.ask.output }}"), inputs[2]),
    ]
    eventually(lambda: len(lab.bank.ran) == 3)
    lab.bank.release.set()

    assert [settled(operator, run)["output"] for run in runs] == ["held chat", "held session", "held node"]
    seen = [[each["content"] for each in body["messages"] if each["role"] == "user"] for body in lab.model.requests]
    assert sorted(seen) == sorted([text] for text in inputs * 2)


@pytest.mark.parametrize(("keep", "status"), [(False, "denied"), (True, "succeeded")])
def test_a_removed_tool_is_denied_in_flight_unless_the_edit_keeps_it(lab, operator, keep, status):
    lab.agent()
    session = start_session(operator, agent="helper", input=play(HOLD, PAY))
    eventually(lambda: lab.bank.ran)
    ok(operator.api.patch("agents/helper/", json={"tools": ["bank__hold"], "keep_removed_tools": keep}))
    lab.bank.release.set()

    assert call_statuses(settled(operator, session.first_run))[1] == status
    later = start_session(operator, agent="helper", input=play(PAY))
    assert call_statuses(settled(operator, later.first_run)) == ["denied"]


def test_a_session_cannot_be_handed_off(lab, member):
    lab.agent(tools=["system__switch_to_agent"])
    script = play(call("system__switch_to_agent", agent_id="helper", prompt="Yours"))

    (refused,) = settled(member, start_session(member, agent="helper", input=script).first_run)["tool_calls"]
    assert (refused["status"], "Only a chat" in refused["result"]) == ("failed", True)


def test_a_retried_session_never_meets_the_files_of_whoever_took_its_workspaces_id(lab, member, operator):
    lab.agent(tools=["workspace__read"])
    member.create("workspaces/", id="notes")
    lab.model.will(Reply("No such key", status=401))
    session = start_session(member, agent="helper", input=play(call("workspace__read", path="a")), workspace="notes")
    assert settled(member, session.first_run)["status"] == "failed"
    assert member.api.delete("workspaces/notes/").status_code == 204
    operator.create("workspaces/", id="notes")
    ok(operator.api.put("workspaces/notes/files/a", content=b"private"), 201)

    ok(member.api.post(f"runs/{session.first_run}/retry/"))

    (read,) = settled(member, session.first_run)["tool_calls"]
    assert (read["status"], "no workspace" in read["result"]) == ("failed", True)
