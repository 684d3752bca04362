"""Listing a stored toolset's tools, on a worker."""

from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.lazy_imports import import_in_thread
from toolsets.credentials.connections import server_for_listing
from toolsets.mcp import pool
from toolsets.models import StoredToolset
from toolsets.servers.observations import Observation, record
from toolsets.servers.server import Server


async def refresh(toolset: StoredToolset, admin_id: int | None = None, *, restart: bool = False) -> str:
    """List the tools and store them, or store and return why that failed."""
    server = await db(server_for_listing, toolset, admin_id)
    if not server.spec:
        return await pool.refresh(server, restart=restart)
    seen = await try_out(server)
    await db(record, seen)
    return seen.problem


async def probe(toolset: StoredToolset) -> None:
    """Whether an MCP server still answers. A spec is read again only on request, since it may take seconds."""
    if not toolset.server.spec:
        await pool.probe(await db(server_for_listing, toolset))


async def try_out(server: Server) -> Observation:
    """List the tools, and store nothing."""
    protocol = await import_in_thread("toolsets.openapi.importing") if server.spec else pool
    return await protocol.try_out(server)
