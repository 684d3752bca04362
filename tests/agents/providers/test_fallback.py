"""An agent on Claude, with Gemini and then OpenAI to fall back on."""

from types import SimpleNamespace

import pytest

from agents.providers import outages
from tests.support.lab import ok, streamed_text
from tests.support.wire.server import Fail, Refuse, Reply, Think, Use

FILTERED = Refuse(400, "Output blocked by content filtering policy")


@pytest.fixture
def three(lab, member, path_to):
    first, second, third = (path_to(kind) for kind in ("anthropic", "vertex", "responses"))
    chat = lab.chat(member, first.agent(fallbacks=[second.provider(), third.provider()]))
    return SimpleNamespace(chat=chat, first=first.server, second=second.server, third=third.server)


def writers(chat):
    return [(each["model"].partition("/")[0], each["is_fallback"]) for each in chat.messages("assistant")]


@pytest.mark.parametrize(
    "outage",
    [
        Refuse(529, "Overloaded"),
        Refuse(429, "Slow down", {"Retry-After": "600"}),
        Refuse(400, "Your credit balance is too low"),
        Reply("Half", Use("bank__pay", '{"amount": 9}'), Fail("Overloaded"), finish=None),
    ],
)
def test_the_next_model_takes_over_in_mid_turn_and_no_call_is_repeated(lab, member, three, outage):
    three.first.play(Reply(Think("Pay it."), Use("bank__pay", '{"amount": 5}')), outage)
    three.second.play(Refuse(503, "Unavailable"))
    three.third.play(Reply("Paid."))
    with three.chat.socket() as socket:
        socket.send("Pay")
        frames = socket.until_run()
    assert frames[-1]["run"]["output"] == streamed_text(frames) == "Paid."
    assert lab.bank.ran == [("pay", 5)] and "paid 5" in str(three.third.requests)
    assert [len(each.requests) for each in (three.first, three.second, three.third)] == [2, 1, 1]
    assert writers(three.chat) == [("anthropic", False), ("responses", True)]
    assert "gpt-5" in member.browser.get(f"/{three.chat.path}").text


@pytest.mark.parametrize("refusal", [FILTERED, Refuse(500, "It was flagged by moderation."), Refuse(401, "No.")])
def test_no_other_model_is_asked_after_a_refusal(three, refusal):
    three.first.play(refusal)
    assert three.chat.say("Hello")["status"] == "failed"
    assert three.second.requests == three.third.requests == []


def test_a_model_that_is_down_is_skipped_for_a_while_and_then_asked_again(three):
    three.first.play(Refuse(500, "Down"), Reply("Back."))
    three.second.play(Reply(Use("bank__pay", '{"amount": 1}')), Reply("Paid."))
    assert [three.chat.say(text)["output"] for text in ("Pay", "Thanks")] == ["Paid.", "Paid."]
    assert len(three.first.requests) == 1
    outages._down_until.update(dict.fromkeys(outages._down_until, 0))
    assert three.chat.say("Hello")["output"] == "Back."


def test_the_last_model_is_tried_as_patiently_as_an_only_one(three):
    for each in (three.first, three.second, three.third):
        each.play(Refuse(500, "Down"))
    assert three.chat.say("Hello")["error"]["code"] == "server_error"
    assert [len(each.requests) for each in (three.first, three.second, three.third)] == [1, 1, 6]
    three.second.play(Reply("Back."))
    assert three.chat.say("Hello")["output"] == "Back."


def test_a_fallback_must_exist_and_keeps_its_provider_from_being_deleted(three, admin):
    for wrong in ([{"provider": "nobody", "model": "m"}], [{"provider": "vertex", "model": "m"}], ["vertex"]):
        errors = ok(admin.api.patch("agents/anthropic/", json={"fallbacks": wrong}), 400)["errors"]
        assert errors[0]["attr"].startswith("fallbacks")
    assert "the agent anthropic" in ok(admin.api.delete("providers/vertex/"), 409)["errors"][0]["detail"]


def test_an_outage_after_a_refusal_sends_the_content_to_no_other_model(three):
    three.chat.say("Hello")
    three.first.play(FILTERED, Refuse(429, "Slow down"))
    assert three.chat.say("Again")["status"] == "failed"
    assert three.second.requests == []


def test_fallbacks_that_are_unusable_do_not_fail_a_model_that_is_back(three):
    three.first.play(Refuse(529, "Overloaded"), Reply("Back."))
    three.second.play(Refuse(404, "No such model"))
    three.third.play(Refuse(429, "insufficient_quota"))
    assert [three.chat.say("Hello")["output"] for _ in range(2)] == ["Back.", "Back."]
    assert [len(each.requests) for each in (three.first, three.second, three.third)] == [3, 1, 1]
