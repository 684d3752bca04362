"""What a model's stream can do, on each wire format."""

import pytest

from agents.providers.events import Finish, Progress, Retrying, TextDelta, Usage
from agents.providers.kinds import KINDS
from tests.agents.providers.paths import asked, only, replayed, user
from tests.support.waiting import eventually
from tests.support.wire.server import Fail, Reply, Think, Use

# Gemini and Ollama send arguments as an object, so theirs cannot be broken JSON.
ARGUMENTS_AS_TEXT = ("openai_compatible", "responses", "anthropic", "bedrock")
A17, B2 = '{"order": "A17"}', '{"order": "B2"}'
BOTH = [("shop__status", {"order": "A17"}), ("shop__refund", {"order": "B2"})]


@only("responses", *(name for name in KINDS if name != "local"))
def test_every_kind_streams_text_and_calls_and_takes_the_results_back(path):
    path.server.play(Reply("Let me ", "look.", Use("shop__status", A17)), Reply("Shipped."))
    answer = path.ask()
    assert "".join(delta.text for delta in path.seen(TextDelta)) == answer.text == "Let me look."
    assert (asked(answer), answer.finish, answer.usage) == (BOTH[:1], Finish.STOP, Usage(11, 7))
    assert path.ask(user("Hello"), *replayed(answer)).text == "Shipped."


def test_a_new_id_at_the_same_index_opens_a_new_call(path):
    path.server.play(Reply(Use("shop__status", A17, "A", index=0), Use("shop__refund", B2, "B", index=0)))
    assert asked(path.ask()) == BOTH


def test_an_index_is_only_a_label(path):
    path.server.play(Reply(Use("shop__status", A17, index=1)))
    assert asked(path.ask()) == BOTH[:1]


@pytest.mark.parametrize("their_id", [None, "same"])
def test_calls_with_missing_or_reused_ids_get_ids_of_our_own(path, their_id):
    path.server.play(Reply(Use("shop__status", A17, their_id), Use("shop__refund", B2, their_id)))
    first = path.ask()
    second = path.ask(user("Hello"), *replayed(first))
    assert asked(first) == asked(second) == BOTH
    assert len({call.id for call in first.calls + second.calls} - {their_id}) == 4


def test_calls_followed_by_a_plain_stop_still_count(path):
    path.server.play(Reply(Use("shop__status", A17), finish="stop"))
    answer = path.ask()
    assert (asked(answer), answer.finish) == (BOTH[:1], Finish.STOP)


def test_empty_arguments_are_an_empty_object(path):
    path.server.play(Reply(Use("shop__status", "", "A"), Use("shop__status", "", "B")), Reply("ok"))
    answer = path.ask()
    assert [(call.arguments, call.problem) for call in answer.calls] == [({}, ""), ({}, "")]
    assert path.ask(user("Hello"), *replayed(answer)).text == "ok"


@only(*ARGUMENTS_AS_TEXT)
@pytest.mark.parametrize("arguments", ['{"order": "A17"', "{'order': 1}", '{"a": 1}{"a": 2}'])
def test_arguments_that_are_not_json_are_not_repaired(path, arguments):
    path.server.play(Reply(Use("shop__status", arguments)), Reply("ok"))
    answer = path.ask()
    assert [(call.arguments, "not valid JSON" in call.problem) for call in answer.calls] == [({}, True)]
    assert path.ask(user("Hello"), *replayed(answer)).text == "ok"


def test_arguments_that_are_not_an_object_do_not_run(path):
    path.server.play(Reply(Use("shop__status", "[1, 2]")))
    assert [(call.arguments, "JSON object" in call.problem) for call in path.ask().calls] == [({}, True)]


@pytest.mark.parametrize("then", ["close", "reset", "stall"])
def test_an_unfinished_stream_is_no_answer_and_is_tried_again(path, then):
    path.server.play(Reply("Half", Use("shop__refund", B2), finish=None, then=then), Reply("Whole"))
    answer = path.using(stall_seconds=0.3).ask()
    assert (answer.text, answer.calls) == ("Whole", ())
    assert path.seen(Retrying)


def test_a_stream_that_never_finishes_fails_after_a_few_attempts(path):
    path.server.play(Reply("Half", finish=None))
    assert path.failure().code == "broken_stream"
    assert len(path.server.requests) == 3


def test_an_error_inside_the_stream_shows_the_providers_words(path):
    path.server.play(Reply("Half", Fail("The GPU fell over"), finish=None))
    assert path.failure().detail.count("The GPU fell over") == 1


def test_a_call_cut_by_the_token_limit_says_so(path):
    path.server.play(Reply(Use("shop__status", A17[:8] if path.kind in ARGUMENTS_AS_TEXT else A17), finish="length"))
    answer = path.ask()
    assert (answer.finish, len(answer.calls)) == (Finish.LENGTH, 1)


def test_missing_usage_is_estimated_and_marked(path):
    path.server.play(Reply("Some words that cost tokens.", usage=None))
    usage = path.ask().usage
    assert usage.estimated and usage.input_tokens > 0 and usage.output_tokens > 0


@only("openai_compatible", "responses", "anthropic", "gemini", "ollama", "bedrock", "deepseek")
def test_reasoning_goes_back_unchanged_to_the_same_model_and_to_no_other(path):
    signature = "" if path.kind in ("ollama", "deepseek") else "U2lnbmF0dXJl"
    call = Use("shop__status", A17, signature=signature if path.kind in ("gemini", "openai_compatible") else "")
    path.server.play(Reply(Think("I should look it up.", signature), call), Reply("ok"))
    answer = path.ask()
    assert (answer.text, answer.reasoning.text) == ("", "I should look it up.")
    assert path.seen(Progress) == [Progress("Thinking")]

    path.ask(user("Hello"), *replayed(answer))
    assert "I should look it up." in path.sent and signature in path.sent

    path.using(model=f"{path.endpoint.model}-other").ask(user("Hello"), *replayed(answer))
    assert "I should look it up." not in path.sent and "U2lnbmF0dXJl" not in path.sent


def test_a_nul_or_half_a_surrogate_pair_is_stored_and_sent_safely(path):
    path.server.play(Reply("a\0b\ud83dc", Use("shop__status", r'{"order": "x\u0000y\udc00"}')), Reply("ok"))
    answer = path.ask(user("odd \ud800 and \0"))
    assert (answer.text, answer.calls[0].arguments) == ("a\ufffdb\ufffdc", {"order": "x\ufffdy\ufffd"})
    assert path.ask(user("Hello"), *replayed(answer)).text == "ok"


def test_a_model_may_repeat_itself(path):
    path.server.play(Reply(*["again "] * 120))
    assert path.ask().text == "again " * 120


def test_cancelling_closes_the_request_to_the_provider(path):
    path.server.play(Reply("Once upon", finish=None, then="stall"))
    consumer = path.start()
    eventually(lambda: path.seen(TextDelta))
    consumer.cancel()
    assert path.server.hung_up.wait(5)
