import pytest

from agents.runs.models import Run
from tests.support.lab import call_statuses, decide, ok, open_items, settled
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually

INVOKE = "system__invoke_agent"
ECHO = {"echo": True}


def delegate(agent_id, *replies):
    return call(INVOKE, agent_id=agent_id, prompt=play(*replies))


@pytest.fixture
def chat(lab, member):
    lab.agent("clerk", tools=[*lab.bank.tool_ids, INVOKE, "system__ask_user"], system_prompt=["You are a clerk."])
    return lab.chat(member, "boss", tools=[INVOKE], system_prompt=["You are the boss."])


def test_a_subagent_sees_only_its_own_prompt_and_leaves_no_chat(lab, member, chat):
    run = chat.say(play(call(INVOKE, agent_id="clerk", prompt="Count"), ECHO))

    assert (run["output"], run["usage"]["output_tokens"]) == ("ok", 3)
    assert [message["content"] for message in lab.model.requests[1]["messages"]] == ["You are a clerk.", "Count"]
    assert [len(ok(member.api.get(path))["results"]) for path in ("chats/", "sessions/")] == [1, 0]
    assert len(chat.messages()) == 4


def test_an_approval_two_levels_down_parks_the_chain_and_resumes_where_it_stopped(lab, member, operator, chat):
    lab.policy(otherwise="allow", rules=[{"when": "agent == 'boss' && args.amount > 9", "action": "ask"}])
    deepest = delegate("clerk", call("bank__pay", amount=1), call("bank__pay", amount=10), ECHO)
    run = chat.say(play(delegate("clerk", deepest, ECHO), ECHO))
    (item,) = open_items(operator, run["id"])

    assert (run["status"], item["agents"]) == ("parked", ["boss", "clerk", "clerk"])
    assert [each.status_shown for each in Run.objects.all()] == ["parked"] * 3
    ok(decide(operator, item))
    assert settled(member, run["id"])["output"] == "paid 1|paid 10"
    assert lab.bank.ran == [("pay", 1), ("pay", 10)]


def test_typing_answers_a_subagents_question(chat):
    run = chat.say(play(delegate("clerk", call("system__ask_user", question="Who?"), ECHO), ECHO))

    assert run["status"] == "parked"
    assert chat.say("Me")["output"] == "Me"


def test_subagents_run_side_by_side_and_cancel_reaches_them_all(lab, member, chat):
    calls = [delegate("clerk", call("bank__hold", tag=tag))["calls"][0] for tag in "ab"]
    run_id = chat.send(play({"calls": calls}))
    eventually(lambda: len(lab.bank.ran) == 2)
    assert ok(member.api.get(f"runs/{run_id}/"))["status"] == "waiting"

    ok(member.api.post(f"runs/{run_id}/cancel/"))
    assert [run.status for run in Run.objects.all()] == ["cancelled"] * 3
    eventually(lambda: len(lab.bank.interrupted) == 2)


def test_a_childs_failure_is_an_error_result(chat):
    run = chat.say(play(delegate("clerk", {"text": "Bad key", "status": 401}), ECHO))

    assert (run["status"], call_statuses(run)) == ("completed", ["failed"])
    assert "Bad key" in run["output"]


def test_an_agent_that_is_missing_or_above_the_users_role_cannot_be_invoked(lab, chat):
    lab.agent("vault", min_role="admin")
    calls = [[INVOKE, {"agent_id": name, "prompt": "hi"}] for name in ("vault", "nobody")]

    assert call_statuses(chat.say(play({"calls": calls}))) == ["failed", "failed"]
    assert Run.objects.count() == 1


@pytest.mark.parametrize(
    ("setting", "value", "runs", "words"),
    [("PRIMER_MAX_INVOCATION_DEPTH", 3, 4, "depth limit of 3"), ("PRIMER_MAX_RUNS_PER_TREE", 3, 3, "3 runs")],
)
def test_a_cycle_of_agents_is_stopped(lab, chat, settings, setting, value, runs, words):
    setattr(settings, setting, value)
    again = Reply(**call(INVOKE, agent_id="clerk", prompt="again"))
    lab.model.responder = lambda body: again if body["messages"][-1]["role"] == "user" else Reply(echo=True)

    assert words in chat.say("go")["output"]
    assert Run.objects.count() == runs


def test_sleep_waits_as_rows(lab, member):
    chat = lab.chat(member, tools=["system__sleep"])
    assert call_statuses(chat.say(play(call("system__sleep", seconds=0.1)))) == ["succeeded"]

    run_id = chat.send(play(call("system__sleep", seconds=3 * 86_400)))
    eventually(lambda: Run.objects.filter(id=run_id, status="waiting", worker="").exists())
