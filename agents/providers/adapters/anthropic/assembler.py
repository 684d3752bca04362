"""Reading the events of a message."""

from agents.providers.adapters.common.assembling import Assembler, as_count
from agents.providers.adapters.common.request import Json, Request
from agents.providers.events import Answer, Finish
from agents.providers.transport.failures import reported_in_stream

INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class MessagesAssembler(Assembler):
    finishes = {
        **dict.fromkeys(("end_turn", "tool_use", "stop_sequence"), Finish.STOP),
        **dict.fromkeys(("max_tokens", "model_context_window_exceeded"), Finish.LENGTH),
        "refusal": Finish.FILTERED,
    }

    def __init__(self, request: Request, source: str) -> None:
        super().__init__(request, source)
        # Each block's type, and where in the answer's text it starts.
        self.layout: list[tuple[str, int]] = []
        self.text_length = 0
        self.block: Json = {}
        self.inputs = dict.fromkeys(INPUTS, 0)

    @property
    def has_thought(self) -> bool:
        return super().has_thought or self.block.get("type") == "thinking"

    def take(self, event: Json) -> str:
        match event.get("type"):
            case "content_block_delta":
                if (text := event["delta"].get("text")) is not None:
                    self.text_length += len(text)
                    return text
                self._take_delta(event["index"], event["delta"])
            case "content_block_start":
                return self._start(event["index"], event["content_block"])
            case "content_block_stop":
                self._stop(event["index"])
            case "message_start":
                self._take_usage(event["message"].get("usage") or {}, has_output=False)
            case "message_delta":
                self._take_usage(event.get("usage") or {})
                if reason := event["delta"].get("stop_reason"):
                    self.end(reason)
            case "error" | None:
                raise reported_in_stream(event)
        return ""

    def answer(self) -> Answer:
        if self.thinking.message:
            self.thinking.message["layout"] = [list(block) for block in self.layout]
        return super().answer()

    def _start(self, index: int, block: Json) -> str:
        self.block = dict(block)
        self.layout.append((block["type"], self.text_length))
        if block["type"] == "tool_use":
            self.size += self.calls.add((index, len(self.layout)), "", block["name"])
        self.text_length += len(text := block.get("text") or "")
        return text

    def _take_delta(self, index: int, delta: Json) -> None:
        if arguments := delta.get("partial_json"):
            self.block["input"] = None
            if self.block["type"] == "tool_use":
                self.size += self.calls.add((index, len(self.layout)), arguments=arguments)
        elif thought := delta.get("thinking"):
            self.size += self.thinking.add_text(thought)
            self.thinking.add_block({"thinking": thought})
        elif signature := delta.get("signature"):
            self.block["signature"] = (self.block.get("signature") or "") + signature

    def _stop(self, index: int) -> None:
        if self.block.get("type") in ("thinking", "redacted_thinking"):
            self.thinking.add_block(self.block)
        elif self.block.get("type") == "tool_use" and self.block.get("input"):
            # Some gateways put the arguments into the block's start.
            self.size += self.calls.add((index, len(self.layout)), arguments=self.block["input"])

    def _take_usage(self, usage: Json, has_output: bool = True) -> None:
        self.inputs |= {name: count for name in INPUTS if (count := as_count(usage.get(name)))}
        _, cached, written = self.inputs.values()
        self.count(input_tokens=sum(self.inputs.values()), cached_tokens=cached, cache_write_tokens=written)
        if has_output:
            thought = (usage.get("output_tokens_details") or {}).get("thinking_tokens")
            self.count(output_tokens=usage.get("output_tokens"), reasoning_tokens=thought)
