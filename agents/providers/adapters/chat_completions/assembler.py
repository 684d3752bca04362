"""Turns chat-completions chunks into text as it comes and one Answer at the end."""

import re
from typing import Any

from agents.providers.adapters.chat_completions.reasoning import Thinking, ThinkTags
from agents.providers.adapters.chat_completions.request import Request
from agents.providers.adapters.chat_completions.tool_calls import CallDrafts
from agents.providers.events import Answer, Finish, ModelError, Usage
from agents.providers.transport.failures import Broken, reported_in_stream
from primer_site.core.text import estimate_tokens, storable

Chunk = dict[str, Any]

MAX_ANSWER_CHARACTERS = 8_000_000
FINISHES = {
    "length": Finish.LENGTH,
    "max_tokens": Finish.LENGTH,
    "model_length": Finish.LENGTH,
    "content_filter": Finish.FILTERED,
}
FAILED_FINISHES = {
    *("error", "abort", "canceled", "insufficient_system_resource"),
    # Gemini and Bedrock drop a call that they cannot read, and say so only here.
    *("MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL"),
    *("malformed_model_output", "malformed_tool_use"),
}


# How Hermes and Qwen, Mistral and Llama models write a call, for their server to read out.
CALL_AS_TEXT = re.compile(r"<tool_call>\s*(\{|<function=|\w+\s*<arg_key>)|\[TOOL_CALLS\]|<\|python_tag\|>|<function=\w")
CODE = re.compile(r"```.*?(```|\Z)|`[^`\n]*`", re.DOTALL)


class Assembler:
    def __init__(self, request: Request, source: str) -> None:
        self.request = request
        self.source = source
        self.parts: list[str] = []
        self.half_pair = ""
        self.size = 0
        self.calls = CallDrafts(request.tool_ids)
        self.thinking = Thinking()
        self.tags = ThinkTags()
        self.finish: Finish | None = None
        self.input_tokens = self.output_tokens = 0

    @property
    def has_thought(self) -> bool:
        return bool(self.thinking.parts)

    def feed(self, chunks: list[Chunk]) -> str:
        """Take the chunks that arrived together, and return their text."""
        try:
            text = self.half_pair + "".join([self._take(chunk) for chunk in chunks])
        except (AttributeError, TypeError, KeyError, RecursionError) as error:
            raise Broken("The server sent a chunk that is not part of a chat completion.") from error
        self.size += len(text)
        if self.size > MAX_ANSWER_CHARACTERS:
            raise ModelError("answer_too_large", f"The answer grew past {MAX_ANSWER_CHARACTERS:,} characters.")
        self.half_pair = ""
        if self.tags.place != "answer":
            thought, text = self.tags.split(text)
            self.thinking.add_inline(thought)
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self.half_pair = text[:-1], text[-1]
        text = storable(text)
        self.parts.append(text)
        return text

    def flush(self) -> str:
        """The text that was held back in case it began a tag."""
        thought, text = self.tags.rest()
        self.thinking.add_inline(thought)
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

    def _take(self, chunk: Chunk) -> str:
        if usage := chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage"):
            self.input_tokens = _count(usage.get("prompt_tokens")) or self.input_tokens
            self.output_tokens = _count(usage.get("completion_tokens")) or self.output_tokens
        if chunk.get("error") or chunk.get("object") == "error" or chunk.get("type") == "error":
            raise reported_in_stream(chunk)
        if not (choices := chunk.get("choices")):
            return ""
        choice = choices[0]
        if reason := choice.get("finish_reason"):
            if reason in FAILED_FINISHES:
                raise reported_in_stream(choice.get("error") or f"The model stopped with the reason {reason!r}.")
            if self.finish in (None, Finish.STOP):
                self.finish = FINISHES.get(reason, Finish.STOP)
        delta = choice.get("delta") or choice.get("message") or {}
        content = delta.get("content")
        if content and len(delta) == 1 and type(content) is str:
            return content
        return self._take_unusual(delta)

    def _take_unusual(self, delta: dict[str, Any]) -> str:
        for piece in delta.get("tool_calls") or ():
            self.size += self.calls.add(piece)
        self.size += self.thinking.add(delta)
        content = delta.get("content") or delta.get("refusal") or ""
        if isinstance(content, str):
            return content
        for part in content:
            if _is_thinking(part):
                self.size += self.thinking.add_inline(_text_in(part.get("thinking") or part.get("text")))
        return _text_in([part for part in content if not _is_thinking(part)])

    def _usage(self, text: str) -> Usage:
        if self.input_tokens and self.output_tokens:
            return Usage(self.input_tokens, self.output_tokens)
        arguments = (part for draft in self.calls.drafts for part in (draft.name, *draft.arguments))
        return Usage(
            self.input_tokens or self.request.estimated_tokens(),
            self.output_tokens or estimate_tokens("".join((text, *self.thinking.parts, *arguments))),
            estimated=True,
        )


def _is_thinking(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in ("thinking", "reasoning")


def _text_in(parts: Any) -> str:
    """Mistral nests a list of text parts inside a thinking part."""
    if isinstance(parts, list):
        return "".join(_text_in(part.get("text") if isinstance(part, dict) else part) for part in parts)
    return parts or ""


def _count(tokens: Any) -> int:
    return int(tokens) if isinstance(tokens, int | float) and 0 < tokens < 2**31 else 0
