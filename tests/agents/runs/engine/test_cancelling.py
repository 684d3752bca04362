import threading

import pytest

from agents.runs.models import Run, ToolCall
from agents.runs.upkeep import recovery
from primer_site.core.runtime import news
from tests.support.lab import call_statuses, decide, ok, open_items
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually


def cancel(person, run_id):
    return ok(person.api.post(f"runs/{run_id}/cancel/"))


def test_cancel_closes_the_models_stream(lab, member):
    chat = lab.chat(member)
    lab.model.will(Reply("never ends", hold=threading.Event()))
    run_id = chat.send("hi")
    eventually(lambda: lab.model.streams)

    assert cancel(member, run_id)["status"] == "cancelled"
    eventually(lambda: not lab.model.streams)
    assert member.api.post(f"runs/{run_id}/cancel/").status_code == 409
    assert chat.say("again")["output"] == "ok"


def test_cancel_interrupts_a_tool_closes_items_and_gives_every_call_a_result(lab, member, operator):
    lab.policy()
    chat = lab.chat(member)
    run_id = chat.send(play({"calls": [["bank__hold", {"tag": "a"}], ["bank__pay", {"amount": 1}]]}))
    eventually(lambda: lab.bank.ran)
    (item,) = open_items(member, run_id)

    assert call_statuses(cancel(member, run_id)) == ["cancelled", "cancelled"]
    assert decide(operator, item).status_code == 409
    eventually(lambda: lab.bank.interrupted)
    interrupted, never_made = chat.contents("tool")
    assert ("may have had effects" in interrupted, "before this call was made" in never_made) == (True, True)
    assert chat.say("again")["output"] == "ok"


def test_after_stop_nothing_starts_and_an_unread_message_goes_with_the_next_turn(lab, member):
    chat = lab.chat(member)
    lab.model.will(Reply("never ends", hold=threading.Event()))
    run_id = chat.send("one")
    eventually(lambda: lab.model.streams)
    chat.send("two")
    cancel(member, run_id)

    assert chat.read()["run"] == run_id
    chat.say("three")
    assert [message["content"] for message in lab.model.requests[-1]["messages"]] == ["one", "two", "three"]
    assert chat.contents() == ["one", "two", "Stopped.", "three", "ok"]


def test_deactivating_a_user_stops_their_runs(lab, member, operator):
    lab.policy()
    run_id = lab.chat(member).say(play(call("bank__pay", amount=1)))["id"]
    member.user.is_active = False
    member.user.save()

    assert open_items(operator, run_id) == []


def test_an_agent_is_in_use_while_it_runs_and_no_longer(lab, member, operator):
    lab.policy()
    chat = lab.chat(member)
    run_id = chat.say(play(call("bank__pay", amount=1)))["id"]

    assert run_id in ok(operator.api.delete("agents/helper/"), 409)["errors"][0]["detail"]
    cancel(member, run_id)
    assert operator.api.delete("agents/helper/").status_code == 204
    assert chat.messages("assistant")[0]["agent"] == "helper"
    assert member.api.post(f"{chat.path}messages/", json={"content": "hi"}).status_code == 409


def test_cancel_ends_a_sleep_in_a_subagent(lab, member):
    chat = lab.chat(member, tools=["system__invoke_agent", "system__sleep"])
    nap = play(call("system__sleep", seconds=86_400))
    run_id = chat.send(play(call("system__invoke_agent", agent_id="helper", prompt=nap)))
    sleeping = ToolCall.objects.filter(wake_at__isnull=False)
    eventually(sleeping.exists)

    cancel(member, run_id)
    assert list(Run.objects.values_list("status", flat=True)) == ["cancelled", "cancelled"]
    assert not sleeping.exists()


@pytest.mark.parametrize("left", ["the news", "the sweep"])
def test_either_the_news_or_the_next_sweep_is_enough_to_stop_a_stream_and_a_tool(lab, member, monkeypatch, left):
    lab.model.will(Reply("never ends", hold=threading.Event()))
    streaming = lab.chat(member).send("hi")
    eventually(lambda: lab.model.streams)
    calling = lab.chat(member).send(play(call("bank__hold", tag="a")))
    eventually(lambda: lab.bank.ran)
    if left == "the news":
        monkeypatch.setattr(recovery, "held", {})
        monkeypatch.setattr(recovery, "release", lambda run, lost: None)
    else:
        monkeypatch.delitem(news.handlers.entries, "revoke")

    cancel(member, streaming)
    cancel(member, calling)
    eventually(lambda: lab.bank.interrupted and not lab.model.streams)
