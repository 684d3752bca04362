"""Three changes to LiteLLM, which has no setting for any of them. Nothing here imports it."""

import json
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from primer_site.core.outbound.http import client_session


def use_our_http_sessions() -> None:
    """LiteLLM's own have other rules for proxies, and refuse a long header."""
    handlers = import_module("litellm.llms.custom_httpx.http_handler")
    transport = import_module("litellm.llms.custom_httpx.aiohttp_transport").LiteLLMAiohttpTransport
    handlers.AsyncHTTPHandler.create_aiohttp_transport = staticmethod(lambda **_: transport(client=client_session))


def keep_finish_reasons(reasons: Iterable[str]) -> None:
    """LiteLLM turns a reason that it does not know into "stop", so half an answer would pass for a whole one."""
    helpers = import_module("litellm.litellm_core_utils.core_helpers")
    helpers._FINISH_REASON_MAP.update({reason: reason for reason in reasons})


def mend_ollama_reader(reader: Any) -> None:
    """It garbles errors, fails on arguments that are no object, and hides a token limit that follows a call."""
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
