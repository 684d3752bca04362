"""What servers and gateways really put into a stream of OpenAI's chat format."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.providers.adapters.chat_completions.assembler import ChatAssembler
from agents.providers.adapters.common.request import Request
from agents.providers.events import KeptWaiting, TextDelta
from tests.agents.providers.paths import only, replayed, user
from tests.support.wire.openai import chunk
from tests.support.wire.server import Fail, Raw, Reply, sse

chat_format = only("openai_compatible", "openai", "mistral", "groq", "deepseek", "openrouter", "xai")


@given(st.integers(1, 12), st.sampled_from(["", "\n"]))
@pytest.mark.parametrize(
    ("written", "thought", "answer"),
    [
        ("<think>a < b </thin</think>\n\n{}", "a < b </thin", "{}"),
        ("<think>Never ends </", "Never ends </", ""),
        ("Use the <think> tag</think>.", None, "Use the <think> tag</think>."),
        ("<thi", None, "<thi"),
        ("<think></think>One <think>two</think>", None, "One <think>two</think>"),
    ],
)
def test_think_tags_that_open_an_answer_are_reasoning_wherever_it_is_cut(written, thought, answer, size, space):
    assembler, text = ChatAssembler(Request({}, {}), "source"), space + written
    pieces = [{"delta": {"content": text[at : at + size]}} for at in range(0, len(text), size)]

    shown = "".join(assembler.feed([{"choices": [piece]}]) for piece in [*pieces, {"finish_reason": "stop"}])

    assert (shown + assembler.flush()).lstrip("\n") == assembler.answer().text.lstrip("\n") == answer
    assert getattr(assembler.answer().reasoning, "text", None) == thought


def test_thinking_in_tags_is_not_streamed_and_not_sent_back(path):
    path.server.play(Reply("<thi", "nk>Hmm</think>", "Yes"), Reply("ok"))
    answer = path.ask()
    assert (answer.reasoning.text, [delta.text for delta in path.seen(TextDelta)][-1][-1]) == ("Hmm", "s")
    assert "Hmm" not in str(path.seen(TextDelta))

    path.ask(user("Hello"), *replayed(answer), user("Sure?"))
    assert "Hmm" not in path.sent


@chat_format
def test_nulls_and_comments_between_chunks_are_skipped(path):
    path.server.play(Reply("One", Raw(b"data: null\n\ndata: : keep-alive\n\ndata:\n\n"), " two"))

    assert (path.ask().text, len(path.server.requests)) == ("One two", 1)


@chat_format
def test_content_that_is_a_list_of_parts_is_read(path):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm"}]}
    path.server.play(Reply(Raw(chunk({"content": [thinking, {"type": "text", "text": "One"}]})), " two"))

    answer = path.ask()

    assert (answer.text, answer.reasoning.text) == ("One two", "Hmm")


def test_a_rate_limit_inside_a_stream_is_tried_again_as_one(path):
    path.server.play(*[Reply(Fail("Rate limit reached"), finish=None)] * 4, Reply("ok"))

    assert path.ask().text == "ok"


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ({"code": "rate_limit_exceeded", "message": "Please try again in 1m2.5s."}, 62.5),
        ({"code": 429, "message": "Busy. Retry after 20 seconds."}, 20),
    ],
)
def test_a_long_wait_that_a_stream_asks_for_is_left_to_the_caller(tuned, error, seconds):
    tuned.server.play(Reply(Raw(sse({"error": error})), finish=None))

    assert isinstance(failure := tuned.failure(), KeptWaiting) and failure.seconds == seconds
