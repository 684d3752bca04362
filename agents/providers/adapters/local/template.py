"""Tool calling for models that were never taught it: how tools are shown to one, and how its calls are read.

Everything becomes plain system, user and assistant turns, which the model's own template then wraps.
"""

import json
import re
from typing import Any

from agents.providers.adapters.chat_completions.request import alternating
from agents.providers.adapters.common.request import Json

OPEN, CLOSE = "<tool_call>", "</tool_call>"
# A small model loses the thread in long descriptions.
MAX_DESCRIPTION_LENGTH = 160
CALL = re.compile(r'\s*\{\s*"name"\s*:\s*"([^"]*)"\s*(?:,\s*"arguments"\s*:(.*))?\}\s*', re.DOTALL)

RULE = f"When the user asks for something that a tool does, write a {OPEN} and nothing else. Otherwise just answer."
EXAMPLE = (
    ("user", "Use the demo__stock tool to count the item teapot."),
    ("assistant", f'{OPEN}{{"name": "demo__stock", "arguments": {{"item": "teapot"}}}}{CLOSE}'),
    ("user", "Result of demo__stock:\n12 in stock\n\nTell me what the result says."),
    ("assistant", "The result says: 12 in stock."),
)


def plain_turns(body: dict[str, Any]) -> list[Json]:
    messages = list(body["messages"])
    system = [messages.pop(0)["content"]] if messages and messages[0]["role"] == "system" else []
    turns: list[tuple[str, str]] = []
    if tools := body.get("tools"):
        system.append("\n".join(["Your tools:", *(_signature(tool["function"]) for tool in tools), RULE]))
        turns += EXAMPLE
    if system:
        turns.insert(0, ("system", "\n\n".join(system)))
    names: dict[str, str] = {}
    for message in messages:
        if message["role"] == "tool":
            name = names.get(message["tool_call_id"], "the tool")
            turns.append(("user", f"Result of {name}:\n{message['content']}\n\nTell me what the result says."))
            continue
        calls = message.get("tool_calls", ())
        names |= {call["id"]: call["function"]["name"] for call in calls}
        turns.append((message["role"], message["content"] + "".join(_written(call["function"]) for call in calls)))
    # The tokenizer would read <|im_end|> in somebody's text as the end of their turn.
    return alternating([{"role": role, "content": text.replace("<|", "< |")} for role, text in turns])


def _signature(function: dict[str, Any]) -> str:
    schema = function["parameters"]
    required = schema.get("required", ())
    fields = ", ".join(
        f"{name}{'' if name in required else '?'}: {field.get('type', 'any')}"
        for name, field in schema["properties"].items()
    )
    summary = re.split(r"(?<=\.)\s", function["description"].strip())[0][:MAX_DESCRIPTION_LENGTH]
    return f"- {function['name']}({fields}): {summary}"


def _written(function: dict[str, str]) -> str:
    call = {"name": function["name"], "arguments": json.loads(function["arguments"])}
    return f"{OPEN}{json.dumps(call, ensure_ascii=False)}{CLOSE}"


class CallReader:
    """Splits what the model writes into text, which streams on, and calls. No tag comes through as text."""

    def __init__(self) -> None:
        self.held = ""
        self.calling = False

    def text(self, piece: str) -> str:
        self.held += piece
        if self.calling:
            return ""
        text, tag, rest = self.held.partition(OPEN)
        if tag:
            self.calling, self.held = True, rest
            return text
        start = text.rfind("<")
        keep = start if start >= 0 and (OPEN.startswith(text[start:]) or CLOSE.startswith(text[start:])) else len(text)
        self.held = text[keep:]
        return text[:keep].replace(CLOSE, "")

    def last_delta(self) -> Json:
        if not self.calling:
            return {"content": self.held.replace(CLOSE, "")}
        written = [part.partition(CLOSE)[0] for part in self.held.split(OPEN) if part.strip()]
        return {"tool_calls": [{"index": index, "function": _function(text)} for index, text in enumerate(written)]}


def _function(text: str) -> dict[str, str]:
    """What is not a well-formed call goes on as broken arguments, so that the model hears of its mistake."""
    if call := CALL.fullmatch(text):
        return {"name": call[1], "arguments": call[2] or ""}
    name = re.search(r'"name"\s*:\s*"([^"]*)"', text)
    return {"name": name[1] if name else "", "arguments": f"in the call {text}"}
