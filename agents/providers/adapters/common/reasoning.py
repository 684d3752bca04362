"""Gathers a model's reasoning in the shapes in which it must be sent back."""

from typing import Any, Literal

from agents.providers.events import Reasoning
from primer_site.core.text import storable


class Thinking:
    def __init__(self) -> None:
        self.parts: list[str] = []
        # The field in which the text goes back, if it has one of its own.
        self.text_field = ""
        self.message: dict[str, Any] = {}
        self.unsigned: list[str] = []

    def add_text(self, text: str, field: str = "") -> int:
        """Returns its size."""
        if text:
            self.parts.append(text)
            self.text_field = field or self.text_field
        return len(text)

    def reasoning(self, source: str, call_signatures: dict[str, Any]) -> Reasoning | None:
        if not (self.parts or self.message or call_signatures):
            return None
        opaque = {"text_field": self.text_field, "message": self.message, "calls": call_signatures}
        return Reasoning(source, storable("".join(self.parts)), storable(opaque))

    def add_block(self, block: dict[str, Any]) -> None:
        """Anthropic streams a block's text and then its signature, and takes back only signed blocks."""
        if block.get("type") == "redacted_thinking":
            self.message.setdefault("thinking_blocks", []).append(block)
        elif signature := block.get("signature"):
            text = "".join(self.unsigned) or block.get("thinking") or ""
            signed = {"type": "thinking", "thinking": text, "signature": signature}
            self.message.setdefault("thinking_blocks", []).append(signed)
            self.unsigned.clear()
        else:
            self.unsigned.append(block.get("thinking") or "")

    def add_detail(self, detail: dict[str, Any]) -> None:
        """OpenRouter streams each detail in pieces that share a type and an index."""
        details = self.message.setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        if "data" in detail or not last or any(last.get(key) != detail.get(key) for key in ("type", "index")):
            details.append(dict(detail))
            return
        for key, value in detail.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in ("text", "summary") else value


class ThinkTags:
    """Takes a `<think>…</think>` that opens an answer out of its text, wherever the chunks are cut."""

    OPEN, CLOSE = "<think>", "</think>"

    def __init__(self) -> None:
        self.place: Literal["start", "inside", "after", "answer"] = "start"
        # Text that may turn out to be the start of a tag.
        self.held = ""

    def split(self, text: str) -> tuple[str, str]:
        """The thinking and the answer that this text adds."""
        text, self.held, thought = self.held + text, "", ""
        if self.place == "start":
            if text.lstrip().startswith(self.OPEN):
                self.place, text = "inside", text.lstrip().removeprefix(self.OPEN)
            elif self.OPEN.startswith(text.lstrip()) and len(text) < 100:
                self.held, text = text, ""
            else:
                self.place = "answer"
        if self.place == "inside":
            thought, closed, text = text.partition(self.CLOSE)
            if closed:
                self.place = "after"
            elif (at := thought.rfind("<")) >= 0 and self.CLOSE.startswith(thought[at:]):
                thought, self.held = thought[:at], thought[at:]
        if self.place == "after" and (text := text.lstrip()):
            self.place = "answer"
        return thought, text

    def rest(self) -> tuple[str, str]:
        held, self.held = self.held, ""
        return (held, "") if self.place == "inside" else ("", held)
