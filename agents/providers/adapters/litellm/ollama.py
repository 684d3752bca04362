"""LiteLLM's reader for Ollama garbles errors, fails on odd arguments, and hides a token limit that follows a call."""

import json
from typing import Any


def mend(reader: Any) -> None:
    parse = reader.chunk_parser

    def parse_faithfully(chunk: dict[str, Any]) -> Any:
        if "error" in chunk:
            raise RuntimeError(chunk["error"])
        for call in chunk.get("message", {}).get("tool_calls") or ():
            if not isinstance(arguments := call["function"].get("arguments"), dict | str | None):
                call["function"]["arguments"] = json.dumps(arguments)
        parsed = parse(chunk)
        if chunk.get("done_reason") == "length":
            parsed.choices[0].finish_reason = "length"
        return parsed

    reader.chunk_parser = parse_faithfully
