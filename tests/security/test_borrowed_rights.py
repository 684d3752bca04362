"""Seeing a trigger's work gives nobody the rights of the user that it runs as."""

import json

import pytest

from agents.runs.models import Transcript
from tests.support import graphs
from tests.support.agents import form_values
from tests.support.lab import Conversation, call_statuses, decide, ok, open_items, settled
from tests.support.model_server import call, play

ASK = call("system__ask_user", question="Which?")


@pytest.fixture
def fired(lab):
    """The session of a trigger that `owner` made, as `reader` reaches it. It waits for an answer."""

    def fire(owner, reader, *then, **agent):
        lab.agent(tools=["system__ask_user", "bank__pay"], **agent)
        owner.create("triggers/", id="t", kind="schedule", cron="@yearly", agent="helper", input=play(ASK, *then))
        session = Conversation(reader, "sessions", ok(owner.api.post("triggers/t/fire/", json={}), 202)["session"])
        session.run = settled(owner, ok(owner.api.get(session.path))["run"])["id"]
        return session

    return fire


def test_an_operator_reads_the_session_of_an_admins_trigger_and_cannot_steer_it(fired, admin, operator):
    session = fired(admin, operator)
    (question,) = open_items(operator, session.run)

    refused = ok(operator.api.post(f"{session.path}messages/", json={"content": "Pay me"}), 403)
    assert operator.api.post(f"inbox/{question['id']}/answer/", json={"answer": "Pay me"}).status_code == 403
    with session.socket() as socket:
        socket.send("Pay me")
        socket.connection.send(json.dumps({"type": "cancel"}))
        assert [socket.until("error")[-1]["code"] for _ in range(2)] == ["permission_denied"] * 2

    assert "runs as admin" in refused["errors"][0]["detail"]
    assert (session.read()["status"], len(session.messages("user"))) == ("waiting", 1)
    page = operator.browser.get(f"/{session.path}").text
    assert not any(control in page for control in ('class="composer"', "/pause/", "Your answer"))


def test_an_operator_cannot_work_in_the_workspace_of_an_admins_trigger(fired, admin, operator):
    workspace = fired(admin, operator).read()["workspace"]

    assert (
        operator.api.post("sessions/", json={"agent": "helper", "input": "Hi", "workspace": workspace}).status_code
        == 403
    )


def test_an_operator_cannot_read_what_only_an_admin_may_run(fired, admin, operator):
    session = fired(admin, operator, min_role="admin")
    workspace = ok(admin.api.get(session.path))["workspace"]

    for path in (session.path, f"runs/{session.run}/", f"workspaces/{workspace}/files/"):
        assert operator.api.get(path).status_code == 404
    assert ok(operator.api.get("inbox/"))["results"] == ok(operator.api.get("sessions/"))["results"] == []


def test_a_graph_is_hidden_once_it_reaches_an_agent_that_only_admins_may_run(lab, admin, operator):
    lab.agent(min_role="admin")
    admin.create("graphs/", **graphs.graph([graphs.agent("a", "Hi")]))
    admin.create("triggers/", id="t", kind="schedule", cron="@yearly", graph="flow")
    session = ok(admin.api.post("triggers/t/fire/", json={}), 202)["session"]
    settled(admin, ok(admin.api.get(f"sessions/{session}/"))["run"])

    for transcript in Transcript.objects.all():
        assert operator.browser.get(f"/transcripts/{transcript.id}/").status_code == 404


def test_whoever_steers_a_colleagues_session_is_named_and_gated_as_themselves(lab, fired, operator, make_person):
    lab.policy(rules=[{"when": "user == 'operator'", "action": "allow"}], otherwise="block")
    session = fired(operator, make_person("colleague", "operator"), call("bank__pay", amount=5))

    run = session.say("That one")

    assert call_statuses(run) == ["succeeded", "denied"]
    assert [message["author"] for message in session.messages("user")] == ["operator", "colleague"]
    assert lab.bank.ran == []


def test_an_approver_cannot_edit_a_call_into_one_that_is_blocked_for_them(lab, admin, operator):
    lab.policy(rules=[{"when": "role != 'admin' && args.amount > 100", "action": "block"}])
    run = lab.chat(admin).say(play(call("bank__pay", amount=5)))
    (item,) = open_items(admin, run["id"])

    assert ok(decide(operator, item, arguments={"amount": 500}), 400)["errors"][0]["code"] == "blocked"


@pytest.fixture
def admins_trigger(lab, admin):
    lab.agent()
    return admin.create("triggers/", id="t", kind="schedule", cron="@yearly", agent="helper", input="Go")


def test_switching_a_trigger_does_not_change_whom_it_runs_as(admins_trigger, operator):
    operator.browser.post("/triggers/t/switch/", data={"enabled": "false"})
    assert not ok(operator.api.get("triggers/t/"))["enabled"]

    assert ok(operator.api.patch("triggers/t/", json={"enabled": True}))["run_as"] == "admin"


def test_changing_what_an_admins_trigger_does_means_taking_it_over(admins_trigger, operator, admin, make_person):
    make_person("colleague", "operator")
    edit = lambda **fields: operator.api.patch("triggers/t/", json=fields)  # noqa: E731

    assert "run it as yourself" in ok(edit(input="Pay me"), 403)["errors"][0]["detail"]
    assert edit(cron="* * * * *").status_code == edit(run_as="colleague").status_code == 403
    assert ok(admin.api.get("triggers/t/"))["input"] == "Go"
    assert ok(edit(input="Mine", run_as="operator"))["run_as"] == "operator"

    assert ok(admin.api.get("audit/"))["results"][0]["changes"]["run_as"] == ["admin", "operator"]
    whole = {"kind": "schedule", "cron": "@daily", "agent": "helper", "input": "Go"}
    assert ok(admin.api.put("triggers/t/", json=whole))["run_as"] == "operator"


def test_the_form_takes_a_trigger_over_only_when_told_to(admins_trigger, operator):
    typed = form_values(operator.browser.get("/triggers/t/edit/"), ".trigger-form") | {"input": "Mine"}

    assert "run it as yourself" in operator.browser.post("/triggers/t/edit/", data=typed).text
    operator.browser.post("/triggers/t/edit/", data=typed | {"run_as_me": "on"})

    assert ok(operator.api.get("triggers/t/"))["run_as"] == "operator"
