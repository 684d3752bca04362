"""Keeps what LiteLLM's readers would lose from a stream. Each mend has a test, to be run when its pin moves."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

Parser = Callable[[dict[str, Any]], Any]


def _ollama(parse: Parser, chunk: dict[str, Any]) -> Any:
    """It garbles an error, fails on arguments that are no object, and hides a token limit that follows a call."""
    if "error" in chunk:
        raise RuntimeError(chunk["error"])
    for call in chunk.get("message", {}).get("tool_calls") or ():
        if not isinstance(arguments := call["function"].get("arguments"), dict | str | None):
            call["function"]["arguments"] = json.dumps(arguments)
    parsed = parse(chunk)
    if chunk.get("done_reason") == "length":
        parsed.choices[0].finish_reason = "length"
    return parsed


def _openrouter(parse: Parser, chunk: dict[str, Any]) -> Any:
    """It drops the usage of a chunk that has no choices."""
    return parse({"created": 0} | chunk | {"choices": chunk.get("choices") or [{"index": 0, "delta": {}}]})


MENDS = {"ollama": _ollama, "openrouter": _openrouter}


def mend(response: Any, kind: str) -> None:
    if kind in MENDS:
        reader = response.completion_stream
        reader.chunk_parser = partial(MENDS[kind], reader.chunk_parser)
