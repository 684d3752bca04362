"""Turns a stream's events into text as it comes, and one Answer at the end. Each wire format reads its own events."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agents.providers.adapters.common.reasoning import Thinking, ThinkTags
from agents.providers.adapters.common.request import Json, Request
from agents.providers.adapters.common.tool_calls import CallDrafts
from agents.providers.events import Answer, Finish, ModelError, Usage
from agents.providers.transport.failures import Broken
from primer_site.core.text import estimate_tokens, storable

MAX_ANSWER_CHARACTERS = 8_000_000
# How Hermes and Qwen, Mistral and Llama models write a call, for their server to read out.
CALL_AS_TEXT = re.compile(r"<tool_call>\s*(\{|<function=|\w+\s*<arg_key>)|\[TOOL_CALLS\]|<\|python_tag\|>|<function=\w")
CODE = re.compile(r"```.*?(```|\Z)|`[^`\n]*`", re.DOTALL)


class Assembler:
    # Any other finish reason is a failure, so that half an answer never passes for a whole one.
    finishes: Mapping[str, Finish]

    def __init__(self, request: Request, source: str) -> None:
        self.request = request
        self.source = source
        self.parts: list[str] = []
        self.half_pair = ""
        # The characters of output so far, of any kind.
        self.size = 0
        self.calls = CallDrafts({name: tool_id for tool_id, name in request.names.items()})
        self.thinking = Thinking()
        self.tags = ThinkTags()
        self.finish: Finish | None = None
        # By the name of a field of Usage.
        self.counts: dict[str, Any] = {}

    def take(self, event: Json) -> str:
        """Note what the event holds, and return its text."""
        raise NotImplementedError

    @property
    def has_thought(self) -> bool:
        return bool(self.thinking.parts)

    def feed(self, events: list[Json]) -> str:
        """Take the events that arrived together, and return their text."""
        try:
            text = self.half_pair + "".join([self.take(event) for event in events])
        except (AttributeError, TypeError, LookupError, ValueError, RecursionError) as error:
            raise Broken("The server sent an event that is not part of an answer.") from error
        self.size += len(text)
        if self.size > MAX_ANSWER_CHARACTERS:
            raise ModelError("answer_too_large", f"The answer grew past {MAX_ANSWER_CHARACTERS:,} characters.")
        self.half_pair = ""
        if self.tags.place != "answer":
            thought, text = self.tags.split(text)
            self.thinking.add_text(thought)
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self.half_pair = text[:-1], text[-1]
        text = storable(text)
        self.parts.append(text)
        return text

    def flush(self) -> str:
        """The text that was held back in case it began a tag."""
        thought, text = self.tags.rest()
        self.thinking.add_text(thought)
        self.parts.append(text)
        return text

    def answer(self) -> Answer:
        if self.finish is None:
            raise Broken("The stream ended before the answer was finished.")
        text, calls = "".join(self.parts) + storable(self.half_pair), self.calls.calls()
        try:
            reasoning = self.thinking.reasoning(self.source, self.calls.signatures())
        except ValueError as error:
            raise Broken(f"The model's reasoning cannot be kept: {error}.") from None
        may_call = not calls and "tools" in self.request.body and CALL_AS_TEXT.search(text)
        has_unparsed_call = bool(may_call and CALL_AS_TEXT.search(CODE.sub("", text)))
        return Answer(text, calls, self.finish, self._usage(text), reasoning, has_unparsed_call)

    def end(self, reason: str) -> None:
        if (finish := self.finishes.get(reason.lower())) is None:
            raise Broken(
                f"The server reported an error in its answer: the model stopped with {reason!r}.", "stream_error"
            )
        if self.finish in (None, Finish.STOP):
            self.finish = finish

    def count(self, **tokens: Any) -> None:
        """A later count replaces an earlier one, unless it is missing or zero."""
        self.counts |= {name: count for name, value in tokens.items() if (count := as_count(value))}

    def _usage(self, text: str) -> Usage:
        counts = self.counts
        if not {"input_tokens", "output_tokens"} <= counts.keys():
            arguments = (part for draft in self.calls.drafts for part in (draft.name, *draft.arguments))
            written = estimate_tokens("".join((text, *self.thinking.parts, *arguments)))
            counts = {
                "input_tokens": self.request.estimated_tokens(),
                "output_tokens": written,
                "estimated": True,
            } | counts
        usage = Usage(**counts)
        # Some servers count these beside the totals, and not inside them.
        read, thought = usage.cached_tokens + usage.cache_write_tokens, usage.reasoning_tokens
        return replace(
            usage,
            input_tokens=usage.input_tokens + (read if read > usage.input_tokens else 0),
            output_tokens=usage.output_tokens + (thought if thought > usage.output_tokens else 0),
        )


def as_count(tokens: Any) -> int:
    return int(tokens) if isinstance(tokens, int | float) and 0 < tokens < 2**31 else 0
