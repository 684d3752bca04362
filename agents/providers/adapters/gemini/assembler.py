"""Reading the pieces of generated content."""

from agents.providers.adapters.common.assembling import Assembler, as_count
from agents.providers.adapters.common.request import Json, Request
from agents.providers.events import Answer, Finish
from agents.providers.transport.failures import reported_in_stream

FILTERS = (
    "safety",
    "recitation",
    "blocklist",
    "prohibited_content",
    "spii",
    "image_safety",
    "image_prohibited_content",
    "image_recitation",
    "model_armor",
    "escalation",
)


class GeminiAssembler(Assembler):
    finishes = {"stop": Finish.STOP, "max_tokens": Finish.LENGTH, **dict.fromkeys(FILTERS, Finish.FILTERED)}

    def __init__(self, request: Request, source: str) -> None:
        super().__init__(request, source)
        self.usage: Json = {}

    def take(self, event: Json) -> str:
        # Every piece has the totals so far.
        self.usage = event.get("usageMetadata") or self.usage
        if not (candidates := event.get("candidates")):
            if event.get("error"):
                raise reported_in_stream(event)
            if (event.get("promptFeedback") or {}).get("blockReason"):
                self.finish = Finish.FILTERED
            return ""
        text = "".join([self._take_part(part) for part in (candidates[0].get("content") or {}).get("parts") or ()])
        if reason := candidates[0].get("finishReason"):
            self.end(reason)
        return text

    def answer(self) -> Answer:
        usage = self.usage if isinstance(self.usage, dict) else {}
        thought = as_count(usage.get("thoughtsTokenCount"))
        self.count(
            input_tokens=usage.get("promptTokenCount"),
            output_tokens=as_count(usage.get("candidatesTokenCount")) + thought,
            cached_tokens=usage.get("cachedContentTokenCount"),
            reasoning_tokens=thought,
        )
        return super().answer()

    def _take_part(self, part: Json) -> str:
        signature = part.get("thoughtSignature")
        if call := part.get("functionCall"):
            signed = {"provider_specific_fields": {"thought_signature": signature}} if signature else None
            self.size += self.calls.add_whole(call.get("name") or "", call.get("args"), signed)
            return ""
        if signature:
            self.thinking.message["provider_specific_fields"] = {"thought_signatures": [signature]}
        if part.get("thought"):
            self.size += self.thinking.add_text(part.get("text") or "", "thought")
            return ""
        return part.get("text") or ""
