"""What a server's refusal becomes, on each wire format."""

import socket

import pytest

from agents.providers.events import KeptWaiting, PromptTooLong, Retrying
from tests.agents.providers.paths import only
from tests.support.wire.server import KEY, Fail, Refuse, Reply


def test_rate_limits_and_server_errors_are_tried_again(path):
    path.server.play(Refuse(429, "Slow down"), Refuse(500, "Oops"), Refuse(529, "Overloaded"), Reply("ok"))
    assert path.ask().text == "ok"
    notes = [event.detail for event in path.seen(Retrying)]
    assert len(notes) == 3 and "Slow down" in notes[0] and "Overloaded" in notes[2]


def test_a_server_that_keeps_failing_fails_the_call_in_its_own_words(path):
    path.server.play(Refuse(503, "Down for repairs"))
    error = path.failure()
    assert error.code == "server_error" and "Down for repairs. Gave up" in error.detail
    assert len(path.server.requests) == 6


def test_a_long_retry_after_is_left_to_the_caller(path):
    path.server.play(Refuse(429, "Slow down", {"Retry-After": "600"}))
    error = path.failure()
    assert (error.code, len(path.server.requests)) == ("rate_limited", 1)
    assert isinstance(error, KeptWaiting) and error.seconds == 600


def test_a_short_retry_after_is_waited_for(tuned):
    tuned.server.play(Refuse(429, "Slow down", {"Retry-After": "1"}), Reply("ok"))
    assert tuned.ask().text == "ok"
    assert "Slow down. Trying again in 1 s" in tuned.seen(Retrying)[0].detail


def test_retry_after_may_be_a_date(tuned):
    tuned.server.play(Refuse(503, "Later", {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}))
    assert "asks to wait" in tuned.failure().detail


def test_a_wrong_key_fails_at_once_and_is_never_quoted(path):
    error = path.using(api_key="sk-wrong-and-secret").failure()
    assert (error.code, len(path.server.objections)) == ("bad_key", 1)
    assert "refused access" in error.detail and "wrong-and-secret" not in error.detail


@pytest.mark.parametrize(("status", "code"), [(404, "not_found"), (400, "bad_request")])
def test_other_refusals_fail_at_once_in_the_servers_words(path, status, code):
    path.server.play(Refuse(status, "No such thing"))
    error = path.failure()
    assert (error.code, len(path.server.requests)) == (code, 1)
    assert error.detail.endswith("It said: No such thing")


def test_an_empty_account_is_not_tried_again(tuned):
    tuned.server.play(Refuse(429, "insufficient_quota"))
    assert (tuned.failure().code, len(tuned.server.requests)) == ("no_credit", 1)


def test_a_dead_server_is_named(path):
    with socket.socket() as bound_but_not_listening:
        bound_but_not_listening.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{bound_but_not_listening.getsockname()[1]}"
        error = path.using(base_url=address).failure()
    assert error.code == "unreachable" and f"{address}. The connection was refused. Gave up" in error.detail


def test_a_prompt_that_is_too_long_is_told_apart(path):
    path.server.play(Refuse(400, path.server.too_long))
    assert isinstance(path.failure(), PromptTooLong)


@pytest.mark.parametrize(
    "reply",
    [
        Refuse(400, "Your input exceeds the context window of this model."),
        Refuse(400, "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000"),
        Refuse(400, "The decoder prompt (length 5000) is longer than the maximum model length of 4096."),
        Refuse(400, "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it"),
        Refuse(500, "the request exceeds the available context size, try increasing it"),
        Reply(Fail("This model's maximum context length is 4096 tokens."), finish=None),
    ],
)
def test_servers_have_many_words_for_too_long(tuned, reply):
    tuned.server.play(reply)
    assert isinstance(tuned.failure(), PromptTooLong)
    assert len(tuned.server.requests) == 1


@only("openai", "anthropic", "gemini", "ollama", "bedrock")
def test_a_key_in_the_workers_environment_is_never_used(path, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OLLAMA_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"):
        monkeypatch.setenv(name, KEY)
    assert path.using(api_key="").failure().code == "bad_key"


@only("bedrock")
def test_bedrock_also_signs_with_an_access_key(path):
    assert path.using(api_key=f"{KEY}:the-secret-half").ask().text == "ok"
