"""A call to a stored toolset: whose credentials it gets, and which protocol carries it."""

from collections.abc import Awaitable, Callable
from typing import Any

from primer_site.core.runtime.event_loop import patient_db
from primer_site.core.runtime.lazy_imports import import_in_thread
from toolsets import access
from toolsets.contract import CallContext, NotConnected, Outcome, Result, Tool
from toolsets.credentials import connections
from toolsets.mcp import calls
from toolsets.models import StoredToolset
from toolsets.servers.server import Server, SignInNeeded


async def call(tool: Tool, arguments: dict[str, Any], context: CallContext) -> Outcome:
    async def send(toolset: StoredToolset, server: Server) -> Outcome:
        protocol = await import_in_thread("toolsets.openapi.calls") if server.spec else calls
        return await protocol.call(toolset, server, tool, arguments, context)

    return await _as_caller(tool.toolset, context, send)


async def read_resource(toolset_id: str, uri: str, context: CallContext) -> Outcome:
    return await _as_caller(toolset_id, context, lambda toolset, server: calls.read_resource(toolset, server, uri))


async def _as_caller(
    toolset_id: str, context: CallContext, send: Callable[[StoredToolset, Server], Awaitable[Outcome]]
) -> Outcome:
    toolset, server = await patient_db(_server_for, toolset_id, context)
    if toolset is None:
        return Result(f"The toolset {toolset_id} no longer exists, or is not open to this user.", is_error=True)
    if server is None:
        return NotConnected(toolset_id)
    try:
        return await send(toolset, server)
    except SignInNeeded:
        await patient_db(connections.forget_refused, toolset_id, server.user_id)
        return NotConnected(toolset_id)


def _server_for(toolset_id: str, context: CallContext) -> tuple[StoredToolset | None, Server | None]:
    """Read for each call, so that an edit made in any process holds at once."""
    toolset = StoredToolset.objects.select_related("health").filter(pk=toolset_id).first()
    if toolset is None or not access.admits(toolset.groups, context.role, context.groups):
        return None, None
    if not toolset.is_per_user:
        return toolset, toolset.server
    if context.is_steered_by_others:
        return None, None
    connection = toolset.connections.filter(user__username=context.username).first()
    return toolset, connection.server if connection else None
