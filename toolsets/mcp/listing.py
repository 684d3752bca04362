"""Reading a server's list of tools, where one bad entry must hide no other."""

import asyncio
import json
from typing import Any

from mcp import ClientSession, types
from mcp.shared.inbound import X_MCP_HEADER_KEY, find_invalid_x_mcp_header, x_mcp_header_map

from primer_site.core.text import storable
from toolsets.guard.marks import acts_by_name
from toolsets.schemas import validation
from toolsets.servers.server import MAX_DESCRIPTION_LENGTH, MAX_NAME_LENGTH, MAX_TOOLS, ListedTool, Server, ServerError

MAX_PAGES = 2_000
MAX_SCHEMA_LENGTH = 200_000

_ENTRY = "primer/entry"


async def shield_entries(message: Any, call_next: Any) -> dict[str, Any]:
    """Client middleware. The SDK refuses a whole page for one malformed tool, so each gets past it in `_meta`."""
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    return result | {"tools": await asyncio.to_thread(lambda: [_placeholder(entry) for entry in result["tools"]])}


def _placeholder(entry: Any) -> dict[str, Any]:
    """All that the SDK needs of a tool: its name, and the arguments that it must also send as headers."""
    name, schema = (entry.get("name"), entry.get("inputSchema")) if isinstance(entry, dict) else (None, None)
    skeleton: dict[str, Any] = {"type": "object"}
    for path, header in x_mcp_header_map(schema).items() if not find_invalid_x_mcp_header(schema) else ():
        node = skeleton
        for step in path:
            node = node.setdefault("properties", {}).setdefault(step, {})
        node |= {"type": "string", X_MCP_HEADER_KEY: header}
    return {"name": name if isinstance(name, str) else "", "inputSchema": skeleton, "_meta": {_ENTRY: entry}}


async def list_tools(session: ClientSession, server: Server) -> list[ListedTool]:
    entries: dict[str, dict[str, Any]] = {}
    cursors: set[str] = set()
    cursor = None
    sends_headers = bool(server.url and session.discover_result)
    while True:
        page = await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor) if cursor else None)
        for entry in (tool.meta[_ENTRY] for tool in page.tools if tool.meta):
            if isinstance(entry, dict) and isinstance(name := entry.get("name"), str) and name:
                entries.setdefault(storable(name)[:MAX_NAME_LENGTH], entry)
        if len(entries) > MAX_TOOLS:
            raise ServerError(f"The server lists more than {MAX_TOOLS:,} tools.")
        cursor = page.next_cursor
        if not cursor or cursor in cursors or len(cursors) == MAX_PAGES:
            # Checking thousands of schemas takes seconds.
            return await asyncio.to_thread(lambda: [_read(*each, server, sends_headers) for each in entries.items()])
        cursors.add(cursor)


def _read(name: str, entry: dict[str, Any], server: Server, sends_headers: bool) -> ListedTool:
    description = entry.get("description") or entry.get("title")
    description = storable(server.scrub(description))[:MAX_DESCRIPTION_LENGTH] if isinstance(description, str) else ""
    schema = entry.get("inputSchema") or {}
    if name != entry["name"] or not name.isprintable():
        problem = f"Its name must be at most {MAX_NAME_LENGTH} printable characters."
    elif not isinstance(schema, dict):
        problem = "Its input schema is not a JSON object."
    elif len(json.dumps(schema)) > MAX_SCHEMA_LENGTH:
        problem = f"Its input schema is longer than {MAX_SCHEMA_LENGTH:,} characters."
    elif sends_headers and (reason := find_invalid_x_mcp_header(schema)):
        problem = server.scrub(f"Its input schema is not valid: {reason}.")
    else:
        schema = server.scrub_schema(validation.without_remote_references({"type": "object"} | schema))
        problem = validation.defect(schema)
    hints = entry["annotations"] if isinstance(entry.get("annotations"), dict) else {}
    read_only, destroys = hints.get("readOnlyHint"), hints.get("destructiveHint") is True
    acts = not read_only if isinstance(read_only, bool) else destroys or acts_by_name(name)
    return ListedTool(name, description, {} if problem else schema, storable(problem), acts, acts and destroys)
