"""Reading the chunks of a chat completion, as many servers write them."""

from typing import Any

from agents.providers.adapters.common.assembling import Assembler, as_count
from agents.providers.adapters.common.request import Json
from agents.providers.events import Finish
from agents.providers.transport.failures import reported_in_stream

SUCCESSES = (
    "stop",
    "tool_calls",
    "tool_call",
    "function_call",
    "tool_use",
    "end_turn",
    "end",
    "complete",
    "stop_sequence",
    "eos",
    "eos_token",
)
# Where servers put the signature that must come back with a call.
SIGNATURE_FIELDS = ("extra_content", "provider_specific_fields")


class ChatAssembler(Assembler):
    finishes = {
        **dict.fromkeys(SUCCESSES, Finish.STOP),
        **dict.fromkeys(("length", "max_tokens", "model_length"), Finish.LENGTH),
        **dict.fromkeys(("content_filter", "refusal", "safety", "sensitive"), Finish.FILTERED),
    }

    def take(self, event: Json) -> str:
        if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self._take_usage(usage)
        if event.get("error") or event.get("object") == "error" or event.get("type") == "error":
            raise reported_in_stream(event)
        if not (choices := event.get("choices")):
            return ""
        choice = choices[0]
        if reason := choice.get("finish_reason"):
            if choice.get("error"):
                raise reported_in_stream(choice["error"])
            self.end(reason)
        delta = choice.get("delta") or choice.get("message") or {}
        content = delta.get("content")
        if content and len(delta) == 1 and type(content) is str:
            return content
        return self._take_unusual(delta)

    def _take_usage(self, usage: Json) -> None:
        read, written = usage.get("prompt_tokens_details") or {}, usage.get("completion_tokens_details") or {}
        given, made, thought = map(
            as_count, (usage.get("prompt_tokens"), usage.get("completion_tokens"), written.get("reasoning_tokens"))
        )
        self.count(
            input_tokens=given,
            # xAI counts reasoning beside the completion, which shows in its total.
            output_tokens=made + thought if usage.get("total_tokens") == given + made + thought else made,
            cached_tokens=read.get("cached_tokens") or usage.get("prompt_cache_hit_tokens"),
            cache_write_tokens=read.get("cache_write_tokens") or usage.get("cache_creation_input_tokens"),
            reasoning_tokens=thought,
        )
        if "/openrouter/" in self.source:
            self._take_cost(usage)

    def _take_cost(self, usage: Json) -> None:
        # With a key of one's own, the model's maker charges apart.
        makers = usage.get("is_byok") and (usage.get("cost_details") or {}).get("upstream_inference_cost")
        costs: list[Any] = [usage.get("cost"), makers or 0]
        if all(type(cost) in (int, float) and 0 <= cost < 10**6 for cost in costs):
            self.counts["cost"] = sum(costs)

    def _take_unusual(self, delta: Json) -> str:
        for piece in delta.get("tool_calls") or ():
            function, signature = (
                piece.get("function") or {},
                {key: piece[key] for key in SIGNATURE_FIELDS if piece.get(key)},
            )
            self.size += self.calls.add(
                piece.get("index"),
                piece.get("id") or "",
                function.get("name") or "",
                function.get("arguments"),
                signature,
            )
        self._take_reasoning(delta)
        content = delta.get("content") or delta.get("refusal") or ""
        if isinstance(content, str):
            return content
        for part in filter(_is_thinking, content):
            self.size += self.thinking.add_text(_text_in(part.get("thinking") or part.get("text")))
        return _text_in([part for part in content if not _is_thinking(part)])

    def _take_reasoning(self, delta: Json) -> None:
        for block in delta.get("thinking_blocks") or ():
            self.thinking.add_block(block)
        for detail in delta.get("reasoning_details") or ():
            self.thinking.add_detail(detail)
        for field in ("reasoning_content", "reasoning"):
            if (text := delta.get(field)) and isinstance(text, str):
                self.size += self.thinking.add_text(text, field)
                return


def _is_thinking(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in ("thinking", "reasoning")


def _text_in(parts: Any) -> str:
    """Mistral nests a list of text parts inside a thinking part."""
    if isinstance(parts, list):
        return "".join(_text_in(part.get("text") if isinstance(part, dict) else part) for part in parts)
    return parts or ""
