"""Turning what an MCP tool returned into text for the model and images for people. No shape of it is refused."""

import codecs
import json
import re
from base64 import b64decode
from contextlib import suppress
from email.message import Message
from typing import Any

from primer_site.core.documents.formats import is_packed
from primer_site.core.documents.reader import NotRead, read_document
from primer_site.core.text import storable
from toolsets.contract import Image, Result
from toolsets.servers.server import Server

# No SVG: it can carry scripts.
IMAGE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
TEXT_TYPE = re.compile(r"text/.*|application/(.*\+|x-)?(json|jsonl|ndjson|xml|yaml|toml|csv|sql|javascript|sh)")
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
BASE64_RUN = re.compile(r"[A-Za-z0-9+/]{8,}={0,2}")
DATA_URI_BODY = re.compile(r"(?<=;base64),.*", re.DOTALL)
LEFT_OUT = "[binary data, left out]"
PROTOCOL_FIELDS = frozenset({"content", "structuredContent", "isError", "resultType", "_meta"})

MAX_LINKS = 1_000

_RAW = "primer/result"


async def shield_result(message: Any, call_next: Any) -> dict[str, Any]:
    """Client middleware. The SDK refuses a whole result for one malformed part, so it gets past it in `_meta`."""
    result = await call_next(message)
    if message.method == "resources/read":
        return {"resultType": "complete", "ttlMs": 0, "cacheScope": "private", "contents": [], "_meta": {_RAW: result}}
    if message.method != "tools/call":
        return result
    return {"resultType": "complete", "content": [], "_meta": {_RAW: result}}


def unshielded(answer: Any) -> dict[str, Any]:
    return answer.meta[_RAW]


def resource_to_result(result: dict[str, Any], server: Server) -> Result:
    if not isinstance(contents := result.get("contents"), list):
        return Result("The server did not give the resource's contents.", is_error=True)
    return to_result({"content": [{"type": "resource", "resource": each} for each in contents]}, server)


def to_result(result: dict[str, Any], server: Server) -> Result:
    """It may read a document, so call it in a thread."""
    content, structured = result.get("content"), result.get("structuredContent")
    if content is None and structured is None:
        # As a server from before content blocks answers.
        structured = {name: value for name, value in result.items() if name not in PROTOCOL_FIELDS} or None
    blocks = content if isinstance(content, list) else [] if content is None else [content]
    # Servers repeat a block's base64 in `structuredContent`, and that again as text.
    stand_ins: dict[str, str] = {}
    _collect_payloads([blocks, structured], stand_ins)
    parts = [_without_payloads(_as_text(block, stand_ins), stand_ins) for block in blocks]
    if structured is not None and not (blocks and _unwrapped(structured) in (blocks, *blocks)):
        structured = _without_payloads(structured, stand_ins)
        if not _is_repeated_in(parts, structured):
            parts.append(json.dumps(structured, ensure_ascii=False))
    images = tuple(image for block in blocks if (image := _image(block)))
    links = tuple(storable(uri) for block in blocks if (uri := _link(block)) and uri == server.scrub(uri))[:MAX_LINKS]
    return Result(server.scrub("\n".join(parts)), result.get("isError") in (True, "true"), images, links=links)


def _link(block: Any) -> str:
    return _uri(block) if isinstance(block, dict) and block.get("type") == "resource_link" else ""


def _as_text(block: Any, stand_ins: dict[str, str]) -> str:
    match block:
        case str(text) | {"type": "text", "text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"resource": {"blob": str(blob)} as resource}:
            decoded = stand_ins.get(blob) or _decoded(blob, resource)
            return f"[A binary resource, left out: {_uri(resource)}]" if decoded in (None, LEFT_OUT) else str(decoded)
        case {"type": "resource_link"}:
            return f"[A link to the resource {block.get('name', '')}: {_uri(block)}]"
        case {"type": "image" | "audio" as kind} | {"type": str(kind), "data": str(), "mimeType": _}:
            return f"[The tool returned {kind} content of type {block.get('mimeType', 'unknown')}.]"
    return json.dumps(block, ensure_ascii=False)


def _uri(resource: dict[str, Any]) -> str:
    return DATA_URI_BODY.sub("", str(resource.get("uri", "")))


def _image(block: Any) -> Image | None:
    match block:
        case {"type": "image", "data": str(data), "mimeType": str(kind)} | {
            "resource": {"blob": str(data), "mimeType": str(kind)}
        } if kind in IMAGE_TYPES:
            return Image(kind, data)
    return None


def _decoded(blob: str, resource: dict[str, Any]) -> str | None:
    """The text that a blob holds, or None for binary. Unless it is a document or typed as text, it must be Unicode."""
    header, media_type = Message(), resource.get("mimeType")
    header["Content-Type"] = media_type if isinstance(media_type, str) and media_type.isprintable() else "unknown/type"
    if header.get_content_maintype() in ("image", "audio", "video"):
        return None
    try:
        data = b64decode(f"{blob}==".replace("-", "+").replace("_", "/"))
    except ValueError:
        return None
    if is_packed(data):
        return _document_text(_uri(resource), data)
    if header.get_content_subtype() == "pdf":
        return None
    encodings = ["utf-16"] if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else []
    encodings += [header.get_content_charset("utf-8"), "utf-8"]
    if TEXT_TYPE.fullmatch(header.get_content_type()):
        encodings += ["cp1252", "latin-1"]
    for encoding in encodings:
        with suppress(LookupError, ValueError):
            text = data.decode(encoding).removeprefix("\ufeff")
            return None if CONTROL_CHARACTER.search(text) else text
    return None


def _document_text(uri: str, data: bytes) -> str | None:
    try:
        return read_document(uri or "The file", data).text
    except NotRead as refusal:
        return None if refusal.code == "unsupported_type" else f"[Left out: {refusal.detail}]"


def _collect_payloads(value: Any, stand_ins: dict[str, str]) -> None:
    """The base64 of each block, at any depth, and what stands in for it."""
    match value:
        case {"blob": str(blob)} if blob and value.keys() & {"uri", "mimeType"}:
            if blob not in stand_ins:
                stand_ins[blob] = _decoded(blob, value) or LEFT_OUT
        case {"type": "image" | "audio" | "video" | "blob", "data": str(data)} if data and "mimeType" in value:
            stand_ins[data] = LEFT_OUT
        case dict() | list():
            for each in value.values() if isinstance(value, dict) else value:
                _collect_payloads(each, stand_ins)


def _without_payloads(value: Any, stand_ins: dict[str, str]) -> Any:
    if not stand_ins:
        return value
    if isinstance(value, dict):
        return {name: _without_payloads(each, stand_ins) for name, each in value.items()}
    if isinstance(value, list):
        return [_without_payloads(each, stand_ins) for each in value]
    if not isinstance(value, str):
        return value
    return stand_ins.get(value) or BASE64_RUN.sub(lambda run: LEFT_OUT if run[0] in stand_ins else run[0], value)


def _unwrapped(structured: Any) -> Any:
    return next(iter(structured.values())) if isinstance(structured, dict) and len(structured) == 1 else structured


def _is_repeated_in(parts: list[str], structured: object) -> bool:
    """Most servers send a value both ways, often wrapped as {"result": value}. The model needs it once."""
    values, wrapped = [_parsed(part) for part in parts], _unwrapped(structured)
    return structured in values or wrapped in (*values, *parts) or (bool(parts) and wrapped in (values, parts))


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
