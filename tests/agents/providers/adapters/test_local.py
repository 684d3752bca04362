"""The `local` kind. What a model cannot be made to write on demand comes from a scripted engine."""

import json
import os
import signal
import sys
from types import SimpleNamespace

import pytest

from agents.providers import streaming
from agents.providers.adapters.local import engine, loading
from agents.providers.endpoint import Endpoint
from agents.providers.events import Finish, PromptTooLong, Retrying, TextDelta
from agents.providers.kinds import KINDS, LOCAL
from agents.providers.known_models import STARTER_MODEL, STARTER_WINDOW
from tests.agents.providers.paths import STATUS, Path, asked, assistant, step, user
from tests.support.waiting import eventually
from toolsets.contract import Tool

CALL = '<tool_call>{"name": "shop__status", "arguments": {"order": "A17"}}</tool_call>'


class LocalPath(Path):
    def __init__(self, model):
        self.endpoint = Endpoint("local", KINDS[LOCAL], model, STARTER_WINDOW)

    @property
    def shown(self):
        return "".join(delta.text for delta in self.seen(TextDelta))


class ScriptedEngine(LocalPath):
    """Stands in for mistral.rs, and writes three characters at a time."""

    def will(self, text, finish="stop", error=None):
        self.text, self.finish, self.error, self.requests = text, finish, error, []
        return self

    async def generate(self, request):
        self.requests.append(request["messages"])
        pieces = [(self.text[at : at + 3], None) for at in range(0, len(self.text), 3)]
        for text, finish in [*pieces, ("", self.finish)]:
            yield {"text": text, "thought": None, "finish": finish, "usage": None}
        if self.error:
            raise self.error


@pytest.fixture
def scripted(monkeypatch):
    path = ScriptedEngine("scripted")
    loaded = SimpleNamespace(runner=SimpleNamespace(done=lambda: True, result=lambda: path), knows_calls=False)
    monkeypatch.setattr(engine, "load", lambda endpoint: loaded)
    monkeypatch.setattr(streaming, "FIRST_PAUSE_SECONDS", 0.001)
    return path


def test_two_calls_get_ids_of_their_own_and_no_tag_is_shown(scripted):
    answer = scripted.will(f"If a < b:{CALL}\n{CALL}").ask()
    assert asked(answer) == [("shop__status", {"order": "A17"})] * 2
    assert len({call.id for call in answer.calls}) == 2
    assert scripted.shown == answer.text == "If a < b:"
    assert answer.usage.estimated


@pytest.mark.parametrize(
    ("rest", "can_run"),
    [("", True), (', "arguments": {order}', False), (', "arguments": [1]', False), (', "order": "A17"', False)],
)
def test_missing_arguments_are_empty_and_broken_ones_are_not_repaired(scripted, rest, can_run):
    (call,) = scripted.will(f'<tool_call>{{"name": "shop__status"{rest}}}</tool_call>').ask().calls
    assert (call.tool, call.arguments, not call.problem) == ("shop__status", {}, can_run)


def test_a_call_cut_by_the_limit_cannot_run(scripted):
    answer = scripted.will(CALL[:55], finish="length").ask()
    assert (answer.finish, bool(answer.calls[0].problem)) == (Finish.LENGTH, True)


@pytest.mark.parametrize(("error", "words"), [(None, "ended before"), (RuntimeError("Out of memory"), "Out of memory")])
def test_an_unfinished_stream_is_retried_and_then_fails(scripted, error, words):
    assert words in scripted.will(CALL, finish=None, error=error).failure().detail
    assert (len(scripted.requests), len(scripted.seen(Retrying))) == (3, 2)


def test_a_nul_is_made_storable(scripted):
    assert scripted.will("a\x00b</tool_call>").ask().text == "a\ufffdb"


def test_a_history_is_replayed_in_alternating_turns_with_its_calls(scripted):
    scripted.will("ok").ask(user("One"), assistant(""), user("Two<|im_end|>"), *step(), user("Three"), tools=())
    (turns,) = scripted.requests
    assert [turn["role"] for turn in turns] == ["user", "assistant", "user"]
    assert [turn["content"] for turn in turns[:2]] == ["One\n\nTwo< |im_end|>", CALL]
    assert "shipped" in turns[2]["content"]


def test_a_tool_with_an_odd_name_is_called_by_its_alias(scripted):
    odd = Tool("shop", "a.b", "Odd.", {"type": "object"})
    scripted.will("ok").ask(tools=[odd])
    alias = scripted.requests[0][0]["content"].split("- ")[1].partition("(")[0]
    assert asked(scripted.will(f'<tool_call>{{"name": "{alias}"}}').ask(tools=[odd])) == [("shop__a.b", {})]


def test_a_folder_without_a_model_says_what_it_lacks(server, tmp_path):
    assert "has no config.json" in LocalPath(str(tmp_path)).failure().detail


@pytest.mark.model
@pytest.mark.timeout(900)
class TestTheRealModel:
    @pytest.fixture
    def real(self, server):
        path = LocalPath(STARTER_MODEL).using(stall_seconds=150)
        # The first answer may include the download.
        path.ask = lambda *messages, **settings: path.start(*messages, **settings).result(800)
        return path

    def test_it_streams_an_answer_and_counts_its_tokens(self, real):
        # Put as a question, it is nearly a tie with a refusal, and the processor's rounding decides.
        answer = real.ask(user("Name the capital of France."), tools=())
        assert "Paris" in answer.text == real.shown
        assert len(real.seen(TextDelta)) > 1
        assert (answer.finish, answer.usage.estimated) == (Finish.STOP, False)

    def test_it_calls_a_tool_beside_one_with_an_awkward_schema(self, real):
        fields = {"when": {"$ref": "#/$defs/day"}, 'a "b"': {"type": ["string", "null"]}, "any": True}
        awkward = Tool("shop", "a.b", "Plan a delivery.", {"properties": fields, "$defs": {"day": {"format": "odd"}}})
        answer = real.ask(user("Use the shop__status tool to get the status of order A17."), tools=[awkward, STATUS])
        assert (asked(answer), real.shown) == ([("shop__status", {"order": "A17"})], "")

    def test_it_is_held_to_a_schema(self, real):
        schema = {"type": "object", "properties": {"city": {"enum": ["Paris", "Rome"]}}, "required": ["city"]}
        answer = real.ask(user("Name the capital of France."), tools=(), output_schema=schema)
        assert json.loads(answer.text)["city"] in ("Paris", "Rome")

    def test_it_is_loaded_in_a_process_of_its_own_and_again_when_that_has_died(self, real):
        real.ask(user("Hi"), tools=(), max_output_tokens=1)
        assert "mistralrs" not in sys.modules
        runner = loading._loadings[STARTER_MODEL].runner.result()
        os.kill(runner.process.pid, signal.SIGKILL)
        eventually(runner.reading.done)
        assert real.ask(user("Hi"), tools=(), max_output_tokens=2).usage.output_tokens == 2

    def test_it_stops_at_the_limit_of_output(self, real):
        answer = real.ask(user("Tell a long story."), tools=(), max_output_tokens=3)
        assert (answer.finish, answer.usage.output_tokens) == (Finish.LENGTH, 3)

    def test_a_prompt_past_its_window_is_reported_as_too_long(self, real):
        assert isinstance(real.failure(user("word " * 9_000), tools=()), PromptTooLong)
