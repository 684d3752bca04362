"""Reading the events of a response."""

from agents.providers.adapters.common.assembling import Assembler
from agents.providers.adapters.common.request import Json, Request
from agents.providers.events import Finish
from agents.providers.transport.failures import reported_in_stream


class ResponsesAssembler(Assembler):
    finishes = {"completed": Finish.STOP, "max_output_tokens": Finish.LENGTH, "content_filter": Finish.FILTERED}

    def __init__(self, request: Request, source: str) -> None:
        super().__init__(request, source)
        # A call that has begun. It is read from the event that ends it, which holds all its arguments.
        self.open_call: Json | None = None
        self.is_thinking = self.has_text = False

    @property
    def has_thought(self) -> bool:
        return self.is_thinking or super().has_thought

    def take(self, event: Json) -> str:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                self.has_text = True
                return event["delta"]
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.size += self.thinking.add_text(event["delta"])
            case "response.reasoning_summary_part.added" if self.thinking.parts:
                self.thinking.add_text("\n\n")
            case "response.function_call_arguments.delta":
                self.size += len(event["delta"])
            case "response.output_item.added":
                return self._begin(event["item"])
            case "response.output_item.done":
                self._take_item(event["item"])
            case "response.completed" | "response.incomplete":
                self._end(event["response"], event["type"].removeprefix("response."))
            case "response.failed":
                raise reported_in_stream(event["response"].get("error") or "The response failed.")
            case "error" | None:
                raise reported_in_stream(event)
        return ""

    def _begin(self, item: Json) -> str:
        self.is_thinking |= item["type"] == "reasoning"
        if item["type"] == "function_call":
            self.open_call = item
        return "\n\n" if item["type"] == "message" and self.has_text else ""

    def _take_item(self, item: Json) -> None:
        if item["type"] == "function_call":
            self.open_call = None
            self.calls.add_whole(item["name"], item.get("arguments"))
        elif item["type"] == "reasoning" and item.get("encrypted_content"):
            kept = {name: item[name] for name in ("type", "id", "encrypted_content")} | {
                "summary": item.get("summary") or []
            }
            self.thinking.message.setdefault("reasoning_items", []).append(kept)
        elif item["type"] == "message" and item.get("phase"):
            self.thinking.message["phase"] = item["phase"]

    def _end(self, response: Json, status: str) -> None:
        if self.open_call:
            arguments = {item.get("call_id"): item.get("arguments") for item in response.get("output") or ()}
            self.calls.add_whole(self.open_call["name"], arguments.get(self.open_call["call_id"], "{"))
        usage = response.get("usage") or {}
        read, written = usage.get("input_tokens_details") or {}, usage.get("output_tokens_details") or {}
        self.count(
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
            cached_tokens=read.get("cached_tokens"),
            cache_write_tokens=read.get("cache_write_tokens"),
            reasoning_tokens=written.get("reasoning_tokens"),
        )
        self.end((response.get("incomplete_details") or {}).get("reason") or status)
