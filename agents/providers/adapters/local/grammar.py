"""A grammar that limits a small model to plain text or valid tool calls. Without it, most calls are garbled."""

import json
from typing import Any

from agents.providers.adapters.local.template import CLOSE, OPEN

PLAIN_TYPES = ("string", "number", "integer", "boolean", "array", "object")


def words_or_calls(tools: list[dict[str, Any]]) -> str:
    """In the dialect of Lark that mistral.rs reads."""
    rules = [f"call{number}: {_call(tool['function'])}" for number, tool in enumerate(tools)]
    choices = " | ".join(f"call{number}" for number in range(len(tools)))
    return "\n".join(["start: WORDS | call+", r"WORDS: /[^<](.|\n)*/", f"call: {choices}", *rules, ""])


def _call(function: dict[str, Any]) -> str:
    opening = f'{OPEN}{{"name": "{function["name"]}", "arguments": '
    return f"{json.dumps(opening)} %json {json.dumps(_outline(function['parameters']))} {json.dumps('}' + CLOSE)}"


def _outline(schema: dict[str, Any]) -> dict[str, Any]:
    """Only names and plain types, since one keyword that the engine does not know would fail the whole request."""
    fields = {
        name: {"type": field["type"]} if field.get("type") in PLAIN_TYPES else {}
        for name, field in schema["properties"].items()
    }
    required = [name for name in fields if name in schema.get("required", ())]
    is_open = bool(schema.get("additionalProperties"))
    return {"type": "object", "properties": fields, "required": required, "additionalProperties": is_open}
