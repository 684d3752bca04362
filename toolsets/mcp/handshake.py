"""Finding out which revision of MCP a server speaks. Up to 2025 it is `initialize`, and from 2026 `server/discover`."""

from collections.abc import Awaitable, Callable

import anyio
from mcp import ClientSession, ConnectionClosedError, MCPError, types

from toolsets.mcp.http import RequestFailed
from toolsets.servers.server import Server

# How long an older server may ignore `server/discover`.
PROBE_SECONDS = 5


async def negotiate_revision(session: ClientSession, server: Server) -> None:
    # Streamable HTTP starts with the newer one, as its revision asks. Elsewhere the older one goes first: many servers
    # of its time crash on, or ignore, a method that they do not know.
    probe_refusal = None
    if server.url and not server.uses_sse:
        with anyio.move_on_after(PROBE_SECONDS):
            if not (probe_refusal := await _refusal(session.discover)):
                return
    if not (refusal := await _refusal(session.initialize)):
        return
    if probe_refusal:
        is_newer = getattr(refusal, "code", None) in (types.UNSUPPORTED_PROTOCOL_VERSION, types.HEADER_MISMATCH)
        raise probe_refusal if is_newer else refusal
    # A newer server may refuse `initialize` with any code. The first refusal names the versions that it speaks.
    if isinstance(refusal, ConnectionClosedError) or await _refusal(session.discover):
        raise refusal


async def _refusal(attempt: Callable[[], Awaitable[object]]) -> Exception | None:
    try:
        await attempt()
    except RequestFailed as failed:
        # These say nothing of the revision.
        if failed.is_unreachable or failed.status in (401, 429):
            raise
        return failed
    # A malformed result is a ValueError, and one with no version in common a RuntimeError.
    except (MCPError, ValueError, RuntimeError) as error:
        return error
    return None
