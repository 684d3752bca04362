"""A provider that refuses something in a chat's history does not end that chat."""

import json

import pytest

from tests.support.lab import ok, settled
from tests.support.model_server import Reply, call, play

FILTERED = "The prompt triggered our content management policy."


@pytest.fixture
def refuse(lab):
    def refuse(*words, reply=None):
        reply = reply or Reply("Invalid request.", status=400)
        lab.model.responder = lambda body: any(word in json.dumps(body["messages"]) for word in words) and reply

    return refuse


def last_request(lab):
    return json.dumps(lab.model.requests[-1]["messages"])


@pytest.mark.parametrize(
    "reply", [Reply("Invalid.", status=400), Reply(FILTERED, status=403), Reply(finish="content_filter")]
)
def test_the_message_after_a_refused_one_works_and_the_rest_is_kept(lab, member, refuse, reply):
    refuse("poison", reply=reply)
    chat = lab.chat(member)
    chat.say("I am Ada")
    assert chat.say("Some poison here")["output"] != "ok"

    assert chat.say("Hello again")["output"] == "ok"
    assert "I am Ada" in last_request(lab)
    assert "the message “Some poison here”" in chat.contents("notice")[-1]

    asked_before = len(lab.model.requests)
    assert (chat.say("And again")["output"], len(lab.model.requests)) == ("ok", asked_before + 1)


def test_only_the_result_that_is_refused_is_left_out_and_retry_works(lab, member, refuse):
    refuse("xEND")
    chat = lab.chat(member)
    run = chat.say(play({"calls": [["bank__pay", {"amount": 7}], ["bank__statement", {"length": 9}]]}, "Done."))
    assert run["status"] == "failed"

    ok(member.api.post(f"runs/{run['id']}/retry/"))

    assert (settled(member, run["id"])["output"], lab.bank.ran) == ("Done.", [("pay", 7)])
    assert "paid 7" in last_request(lab)
    assert "a result of bank__statement" in chat.contents("notice")[0]


def test_old_messages_that_a_provider_comes_to_refuse_are_found(lab, member, refuse):
    chat = lab.chat(member)
    for number in range(8):
        chat.say(f"note-{number}")
    refuse("note-1", "note-6", reply=Reply(FILTERED, status=400))

    run = chat.say("Hello")

    assert run["output"] == "ok"
    assert [number for number in range(8) if f"note-{number}" not in last_request(lab)] == [1, 6]
    steps = ok(member.api.get(f"runs/{run['id']}/steps/"))["results"]
    assert run["usage"]["total_tokens"] == sum(step["usage"]["total_tokens"] for step in steps)
    assert len(steps) > 1


def test_nothing_is_left_out_when_the_history_is_not_the_cause(lab, member, refuse):
    chat = lab.chat(member)
    chat.say("I am Ada")
    refuse("role")

    assert [chat.say("Hello")["error"]["code"] for _ in range(2)] == ["bad_request"] * 2

    lab.model.responder = None
    chat.say(play(call("bank__pay", amount=1)))
    assert (chat.contents("notice"), "left out" in last_request(lab)) == ([], False)
