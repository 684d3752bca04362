"""What one provider does, or demands, that the others do not."""

from dataclasses import replace

import pytest

from agents.providers.adapters.choice import adapter_for
from agents.providers.adapters.responses import client as responses_client
from agents.providers.endpoint import Endpoint
from agents.providers.events import Prompt, Reasoning, Retrying, Usage
from agents.providers.kinds import KINDS
from tests.agents.providers.paths import assistant, only, replayed, step, user
from tests.support.wire import anthropic, bedrock, gemini, responses
from tests.support.wire.openai import chunk
from tests.support.wire.responses import ResponsesServer
from tests.support.wire.server import Raw, Refuse, Reply, Think, Use, require, sse


@pytest.mark.parametrize(
    ("kind", "ending"),
    [
        ("gemini", sse({"candidates": [{"index": 0, "finishReason": "MALFORMED_FUNCTION_CALL"}]})),
        ("gemini", sse(gemini.candidate({"text": "more"}, finishReason="UNEXPECTED_TOOL_CALL"))),
        ("gemini", sse(gemini.candidate(finishReason="TOO_MANY_TOOL_CALLS"))),
        ("gemini", sse(gemini.candidate(finishReason="MISSING_THOUGHT_SIGNATURE"))),
        ("anthropic", anthropic.event("message_delta", delta={"stop_reason": "unheard_of"})),
        ("responses", responses.event("incomplete", response={})),
        ("bedrock", bedrock.frame("messageStop", {"stopReason": "unheard_of"})),
        ("bedrock", bedrock.frame("messageStop", {"stopReason": "malformed_tool_use"})),
        ("mistral", chunk({"content": ""}, "error")),
        ("deepseek", chunk({"content": ""}, "insufficient_system_resource")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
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


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("groq", "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less"),
        ("deepseek", "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"),
        ("anthropic", "max_tokens: 50000 > 8192, which is the maximum allowed number of output tokens"),
    ],
)
def test_a_model_that_the_table_lacks_gets_the_cap_that_it_names(path_to, monkeypatch, kind, said):
    path = path_to(kind).using(model="new-model")
    check = path.server.check
    monkeypatch.setattr(path.server, "check", lambda *got: (check(*got), require(got[1]["max_tokens"] <= 8192, said)))
    for _ in range(2):
        assert path.ask(max_output_tokens=50_000).text == "ok"
    assert [request["max_tokens"] for request in path.server.requests] == [50_000, 8192, 8192]


@only("bedrock")
def test_bedrock_is_asked_for_all_that_the_model_can_write_and_to_cache(path):
    path.ask(system="Be brief.")
    assert path.server.requests[0]["inferenceConfig"]["maxTokens"] == 64_000
    assert path.sent.count("cachePoint") == 2


@only("anthropic")
def test_pings_keep_an_answer_alive_and_arguments_stream_eagerly(path):
    path.server.play(Reply("Writing.", *[Raw(0.1), Raw(anthropic.event("ping"))] * 8, Use("shop__status")))
    assert len(path.using(stall_seconds=0.5).ask().calls) == 1
    (request,) = path.server.requests
    assert all(tool["eager_input_streaming"] for tool in request["tools"])


@only("anthropic")
def test_thinking_is_left_out_once_what_stood_before_it_has_changed(path):
    path.server.play(Reply(Think("Look it up."), Use("shop__status")), Reply("ok"))
    past = replayed(path.ask(user("Hello"), system="One"))
    for first, system, is_kept in [("Hello", "One", True), ("Hello", "Two", False), ("A summary", "One", False)]:
        path.ask(user(first), *past, system=system)
        assert ("Look it up." in path.sent) is is_kept
    assert path.server.objections == []


@only("anthropic")
def test_thinking_from_an_earlier_release_is_sent_and_dropped_if_refused(path):
    call, result = step()
    block = {"type": "thinking", "thinking": "Look it up.", "signature": "b2xk"}
    old = replace(call, reasoning=Reasoning(path.endpoint.source, "", {"message": {"thinking_blocks": [block]}}))
    path.ask(user("Hello"), old, result)
    assert path.server.requests[0]["messages"][1]["content"][0] == block
    path.server.signed["b2xk"] = "another conversation"
    assert path.ask(user("Hello"), old, result).text == "ok" and "b2xk" not in path.sent


@pytest.mark.parametrize("kind", ["azure", "openai", "openai_compatible"])
def test_a_model_that_needs_the_responses_api_is_found_out_once(path_to, kind):
    path = path_to(kind, ResponsesServer).using(model="support-desk")
    assert [path.ask().text, path.ask().text] == ["ok", "ok"]
    assert [url.rpartition("/")[2] for url, _ in path.server.envelopes] == ["completions", "responses", "responses"]
    assert "/v1/responses" in path.using(protocol="chat").failure().detail


def test_openai_itself_is_spoken_to_in_responses():
    at_openai = Endpoint("openai", KINDS["openai"], "gpt-5", 8192, KINDS["openai"].default_url)
    assert adapter_for(at_openai, Prompt("", ())) is responses_client.stream


@only("responses")
def test_nothing_is_stored_at_openai(path):
    path.ask()
    assert path.server.requests[0]["store"] is False


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("anthropic", {"input_tokens": 10, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20}),
        ("responses", {"input_tokens_details": {"cached_tokens": 70}}),
        ("gemini", {"cachedContentTokenCount": 70}),
        ("openai", {"prompt_tokens_details": {"cached_tokens": 70}}),
        ("deepseek", {"prompt_cache_hit_tokens": 70}),
    ],
)
def test_cached_tokens_are_counted_inside_the_input(path_to, kind, fields):
    (path := path_to(kind)).server.play(Reply("ok", usage=(100, 9), more_usage=fields))
    assert path.ask().usage == Usage(100, 9, cached_tokens=70, cache_write_tokens=20 * (kind == "anthropic"))


@pytest.mark.parametrize(
    ("kind", "written", "fields"),
    [
        ("responses", 50, {"output_tokens_details": {"reasoning_tokens": 20}}),
        ("gemini", 30, {"thoughtsTokenCount": 20}),
        ("openai", 50, {"completion_tokens_details": {"reasoning_tokens": 20}}),
        ("xai", 30, {"completion_tokens_details": {"reasoning_tokens": 20}, "total_tokens": 150}),
    ],
)
def test_reasoning_tokens_are_counted_inside_the_output(path_to, kind, written, fields):
    (path := path_to(kind)).server.play(Reply("ok", usage=(100, written), more_usage=fields))
    assert path.ask().usage == Usage(100, 50, reasoning_tokens=20)
