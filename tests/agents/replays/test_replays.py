import pytest

from agents.runs.models import InboxItem, Transcript
from tests.agents.replays.conftest import LOOK_UP, REFUND
from tests.console.pages import texts
from tests.support.lab import call_statuses, decide, ok, open_items, settled
from tests.support.model_server import Reply, call, play


def replayed(person, original, **trial):
    replay = person.create("replays/", original=original["id"], **trial)
    settled(person, replay["run"]["id"])
    return ok(person.api.get(f"replays/{replay['id']}/"))


def said(request):
    return [(message["role"], message.get("content")) for message in request["messages"]]


def test_another_version_gets_the_same_history_and_results_and_no_tool_runs(lab, turn, operator):
    original = said(lab.model.requests[-1])
    ok(operator.api.patch("agents/helper/", json={"system_prompt": "Be brief."}))
    lab.policy("refund", "ask", "shop")
    lab.model.will(LOOK_UP, REFUND, "Done.")
    replay = replayed(operator, turn)
    assert (replay["version"], replay["run"]["output"], replay["parted_at"]) == (2, "Done.", None)
    assert said(lab.model.requests[-1]) == [("system", "Be brief."), *original[1:]]
    assert not InboxItem.objects.exists()
    assert len(turn["chat"].messages()) == 10


def test_another_model_is_tried_without_a_new_version(lab, turn, operator):
    lab.add_provider("other", 50_000)
    replay = replayed(operator, turn, provider="other")
    assert (replay["provider"], replay["run"]["output"]) == ("other", "ok")
    assert "other/fake" in [row["key"] for row in ok(operator.api.get("usage/?by=model"))["results"]]
    assert len(ok(operator.api.get("agents/helper/versions/"))["results"]) == 1


@pytest.mark.parametrize("stray", [Reply(**call("shop__refund", order="A17", amount=900)), LOOK_UP])
def test_the_two_part_at_a_call_with_other_arguments_or_made_once_too_often(lab, turn, operator, stray):
    lab.model.will(LOOK_UP, stray, "never asked for")
    replay = replayed(operator, turn)
    run = replay["run"]
    assert (run["stop_reason"], call_statuses(run)) == ("parted", ["succeeded", "cancelled"])
    assert (replay["parted_at"], len(lab.model.queue)) == (run["tool_calls"][1]["id"], 1)
    page = operator.browser.get(f"/runs/replays/{replay['id']}/")
    assert texts(page, "tbody tr:nth-child(2) td:nth-child(2) .notice") == [
        "The two part here. This call is not in the recording."
    ]


def test_a_version_without_the_tool_is_not_answered_as_if_it_had_it(lab, turn, operator):
    ok(operator.api.patch("agents/helper/", json={"tools": ["shop__refund"]}))
    lab.model.will(LOOK_UP, LOOK_UP, "Found.")
    assert replayed(operator, turn)["run"]["tool_calls"][0]["result"] == "This version does not have that tool."
    assert replayed(operator, turn, version=1)["run"]["output"] == "Found."


def test_a_turn_that_failed_at_once_can_be_replayed(lab, operator):
    lab.model.will(Reply("No such key", status=401), "Hello.")
    failed = lab.chat(operator).say("hi")
    assert replayed(operator, failed)["run"]["output"] == "Hello."
    assert said(lab.model.requests[1]) == [("user", "hi")]


def test_only_those_who_see_a_turn_replay_it_and_the_copy_goes_with_it(lab, turn, operator, admin, member):
    assert admin.api.post("replays/", json={"original": turn["id"]}).status_code == 404
    assert admin.api.post("checks/", json={"run": turn["id"]}).status_code == 404
    assert member.api.post("replays/", json={"original": turn["id"]}).status_code == 403
    replay = replayed(operator, turn)
    for path in (f"/runs/{turn['id']}/replay/", f"/runs/{turn['id']}/check/", f"/runs/replays/{replay['id']}/"):
        assert (admin.browser.get(path).status_code, operator.browser.get(path).status_code) == (404, 200)
    assert ok(admin.api.get("replays/"))["results"] == []

    assert operator.api.delete(turn["chat"].path).status_code == 204
    assert not Transcript.objects.exists()


def test_a_replay_draws_on_budgets(lab, turn, operator):
    operator.create("budgets/", scope="user", period="day", max_tokens=1)
    run = replayed(operator, turn)["run"]
    assert (run["status"], len(lab.model.requests)) == ("parked", 5)
    ok(decide(operator, *open_items(operator, run["id"])))
    assert settled(operator, run["id"])["output"] == "ok"


def test_what_cannot_be_replayed_is_refused_with_the_cause(lab, operator):
    lab.policy()
    chat = lab.chat(operator)
    ended, parked = chat.say("hi"), chat.say(play(call("bank__pay", amount=1)))
    assert operator.api.post("replays/", json={"original": parked["id"]}).status_code == 409
    assert operator.browser.get(f"/runs/{parked['id']}/replay/").status_code == 409
    for name, value in {"version": 9, "provider": "none", "model": "none"}.items():
        refusal = ok(operator.api.post("replays/", json={"original": ended["id"], name: value}), 400)
        assert refusal["errors"][0]["attr"] == name
