"""What one provider does, or demands, that the others do not."""

import pytest

from agents.providers.events import Retrying
from tests.agents.providers.paths import assistant, only, replayed, step, user
from tests.support.wire import bedrock, gemini
from tests.support.wire.openai import chunk
from tests.support.wire.server import Refuse, Reply, Think, Use, require, sse


@pytest.mark.parametrize(
    ("kind", "ending"),
    [
        ("gemini", sse({"candidates": [{"index": 0, "finishReason": "MALFORMED_FUNCTION_CALL"}]})),
        ("gemini", sse(gemini.candidate({"text": "more"}, finishReason="UNEXPECTED_TOOL_CALL"))),
        ("bedrock", bedrock.frame("messageStop", {"stopReason": "malformed_tool_use"})),
        ("mistral", chunk({"content": ""}, "error")),
        ("deepseek", chunk({"content": ""}, "insufficient_system_resource")),
    ],
    ids=["malformed call", "unexpected call", "bedrock", "mistral", "deepseek"],
)
def test_a_finish_reason_that_means_failure_is_no_answer(path_to, monkeypatch, kind, ending):
    path = path_to(kind)
    frames = path.server.frames
    monkeypatch.setattr(path.server, "frames", lambda reply: [*frames(reply), *([] if reply.finish else [ending])])
    path.server.play(Reply("Half", finish=None), Reply("Whole"))
    assert path.ask().text == "Whole"
    assert "reported an error" in path.seen(Retrying)[0].detail


@only("deepseek")
def test_deepseek_gets_reasoning_with_every_past_answer(path):
    path.server.play(Reply(Think("Look it up.", ""), Use("shop__status")), Reply("ok"))
    own = replayed(path.ask())
    path.ask(user("One"), *step(), user("Two"), assistant("Shipped."), user("Three"), *own)
    answers = [message for message in path.server.requests[-1]["messages"] if message["role"] == "assistant"]
    assert [message.get("reasoning_content") for message in answers] == [" ", " ", " ", "Look it up."]


@only("ollama")
def test_ollama_is_asked_to_refuse_a_long_prompt_and_not_to_cut_it(path):
    path.ask()
    assert path.server.requests[0].get("truncate") is False


@pytest.mark.parametrize(("kind", "most"), [("openai", 16_384), ("anthropic", 64_000), ("bedrock", 64_000)])
def test_a_cap_above_what_the_model_can_write_at_once_is_lowered(path_to, kind, most):
    path = path_to(kind)
    path.ask(max_output_tokens=500_000)
    assert f": {most}" in path.sent and "500000" not in path.sent


@only("azure")
def test_a_deployment_that_refuses_max_tokens_gets_the_newer_name(path, monkeypatch):
    said = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    monkeypatch.setattr(path.server, "check", lambda request, body: require("max_tokens" not in body, said))
    assert path.using(model="support-desk").ask(max_output_tokens=123).text == "ok"
    assert path.server.requests[-1]["max_completion_tokens"] == 123
    path.using(model="support-desk").ask(max_output_tokens=45)
    assert [request.get("max_completion_tokens") for request in path.server.requests] == [None, 123, 45]


@only("gemini")
def test_gemini_says_in_the_body_how_long_to_wait(path, monkeypatch):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "600.2s"}]
    monkeypatch.setattr(path.server, "error", lambda _, message: {"error": {"message": message, "details": details}})
    path.server.play(Refuse(429, "You exceeded your current quota."))
    assert "asks to wait 600 s" in path.failure().detail
    assert len(path.server.requests) == 1


@only("openrouter")
def test_openrouter_is_tried_again_when_its_credit_is_only_tied_up(path):
    path.server.play(Refuse(402, "Too much is in flight.", {"Retry-After": "0"}), Refuse(402, "Add credits."))
    assert (path.failure().code, len(path.server.requests)) == ("no_credit", 2)


@only("openrouter")
def test_openrouter_shows_the_words_of_the_provider_behind_it(path, monkeypatch):
    error = {"message": "Provider returned error", "metadata": {"raw": "Too many tools.", "provider_name": "Lab"}}
    monkeypatch.setattr(path.server, "error", lambda status, message: {"error": error})
    path.server.play(Refuse(400, ""))
    assert path.failure().detail.endswith("Provider returned error: Too many tools.")
