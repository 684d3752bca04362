"""Turning what an MCP tool returned into text for the model and images for people."""

import json

from mcp import types

from toolsets.contract import Image, Result
from toolsets.mcp.server import Server

# No SVG: it can carry scripts.
IMAGE_TYPES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})


def to_result(result: types.CallToolResult, server: Server) -> Result:
    parts = [_as_text(block) for block in result.content]
    structured = result.structured_content
    if structured is not None and not _is_repeated_in(parts, structured):
        parts.append(json.dumps(structured, ensure_ascii=False))
    images = tuple(
        Image(block.mime_type, block.data)
        for block in result.content
        if isinstance(block, types.ImageContent) and block.mime_type in IMAGE_TYPES
    )
    return Result(server.scrub("\n".join(parts)), result.is_error, images)


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.EmbeddedResource(resource=resource):
            return f"[A binary resource, left out: {resource.uri}]"
        case types.ResourceLink():
            return f"[A link to the resource {block.name}: {block.uri}]"
    return f"[The tool returned {block.type} content of type {block.mime_type}.]"


def _is_repeated_in(parts: list[str], structured: object) -> bool:
    """Most servers send a value both ways, often wrapped as {"result": value}. The model needs it once."""
    values = [_parsed(part) for part in parts]
    wrapped = next(iter(structured.values())) if isinstance(structured, dict) and len(structured) == 1 else structured
    return structured in values or wrapped in (*values, *parts) or (bool(parts) and wrapped in (values, parts))


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
