"""Reading a JSON-RPC answer that the SDK would drop, which would leave its call waiting for the timeout."""

import json
import re
from contextlib import suppress
from typing import Any

from mcp import types

from primer_site.core.text import storable

# Progress that was printed with no line end. After a space or a colon it would be a log line that quotes a message.
GLUED_OUTPUT = re.compile(r"[^{]*[^{\s:=>\"'\[](?=\{)")
# The id, where SDKs put it: before the result, or at the very end.
ANSWER_ID = re.compile(
    r'\A\{\s*"jsonrpc":\s*"2.0",\s*"id":\s*(\d{1,15}),\s*"(?:result|error)"'
    r'|"jsonrpc":\s*"2.0",\s*"id":\s*(\d{1,15})\s*\}\Z'
)


def read_message(data: bytes) -> types.JSONRPCMessage | None:
    """None for output that is not MCP."""
    if b'"jsonrpc"' not in data:
        return None
    return valid_message(data) or repaired_answer(data)


def valid_message(data: bytes | str) -> types.JSONRPCMessage | None:
    try:
        return types.jsonrpc_message_adapter.validate_json(data, by_name=False)
    except ValueError:
        return None


def repaired_answer(data: bytes) -> types.JSONRPCMessage | None:
    """As much of the answer as can be read, or else an error for its request. None if it is no answer."""
    text = data.decode(errors="replace").strip().removeprefix("\ufeff")
    if glued := GLUED_OUTPUT.match(text):
        text = text[glued.end() :]
    with suppress(ValueError, RecursionError):
        # Unlike the SDK's parser, this one takes half a surrogate pair and a raw control character.
        answer, _ = json.JSONDecoder(strict=False).raw_decode(text)
        answer = answer[0] if isinstance(answer, list) and len(answer) == 1 else answer
        if not isinstance(answer, dict) or "jsonrpc" not in answer or "method" in answer:
            return None
        mended = {"jsonrpc": "2.0", "id": answer.get("id")} | _outcome(answer)
        return valid_message(storable(json.dumps(mended, ensure_ascii=False))) or _unreadable(answer.get("id"))
    found = ANSWER_ID.search(text) if text.startswith("{") else None
    return _unreadable(int(found[1] or found[2])) if found else None


def _outcome(answer: dict[str, Any]) -> dict[str, Any]:
    error, result = answer.get("error"), answer.get("result")
    if error is None:
        return {"result": result if isinstance(result, dict) else {"content": result}}
    fields = error if isinstance(error, dict) else {"message": error}
    code, words = fields.get("code"), fields.get("message")
    return {
        "error": {
            "code": code if isinstance(code, int) else types.INTERNAL_ERROR,
            "message": words if isinstance(words, str) else json.dumps(error, ensure_ascii=False),
        }
    }


def _unreadable(request_id: Any) -> types.JSONRPCError | None:
    if type(request_id) not in (int, str):
        return None
    error = types.ErrorData(code=types.PARSE_ERROR, message="The answer cannot be read.")
    return types.JSONRPCError(jsonrpc="2.0", id=request_id, error=error)
