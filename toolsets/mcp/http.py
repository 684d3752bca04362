"""Reaching a server over streamable HTTP."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from toolsets.mcp.server import NoAnswer, Server, ServerError, SessionLost
from toolsets.oauth.client import auth_for

CONNECT_SECONDS = 10
MAX_EVENT_BYTES = 64 * 1024 * 1024
HINTS = {
    401: "It needs authorization: choose Connect if it uses OAuth, or check the toolset's headers.",
    403: "Check the toolset's headers.",
    404: "Check the URL, which often ends in /mcp.",
    405: "Check that the URL serves streamable HTTP, and not the older SSE transport.",
}


class _BadStatus(httpx2.RequestError):
    """Carries a status through the SDK, which otherwise reports all of them alike."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(
            f"The server answered HTTP {response.status_code}. {HINTS.get(response.status_code, '')}".strip()
        )
        self.status = response.status_code
        self.session_lost = _is_session_lost(response)


@asynccontextmanager
async def connect(server: Server) -> AsyncIterator[Any]:
    async def note_token(request: httpx2.Request) -> None:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if server.uses_oauth and token and token not in server.tokens_sent:
            server.tokens_sent.append(token)

    async def check_status(response: httpx2.Response) -> None:
        # The SDK must see a refused token, to refresh it and send the request again.
        if not (server.uses_oauth and response.status_code == 401):
            await _check_status(response)

    async with (
        httpx2.AsyncClient(
            headers=server.headers,
            auth=auth_for(server.toolset_id, server.url) if server.uses_oauth else None,
            # Each call has its own deadline, and none should spend it queueing for a socket.
            timeout=httpx2.Timeout(CONNECT_SECONDS, read=None),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
            event_hooks={"request": [note_token], "response": [check_status]},
        ) as client,
        streamable_http_client(
            server.url, http_client=client, max_sse_event_size=MAX_EVENT_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


def classify(cause: BaseException | None) -> ServerError:
    """Tell a request that the server never acted on from one that it may have."""
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
        return ServerError(f"Cannot connect to the server: {str(cause) or 'timed out'}.")
    if not isinstance(cause, _BadStatus):
        return NoAnswer("The connection to the server closed.")
    if cause.session_lost:
        return SessionLost(str(cause))
    return ServerError(str(cause)) if cause.status < 500 else NoAnswer(str(cause))


async def _check_status(response: httpx2.Response) -> None:
    if response.request.method != "POST" or not response.is_error:
        return
    # A JSON-RPC error says more than its status, and the SDK passes it on.
    if _is_session_lost(response) or response.status_code in (401, 403) or b'"jsonrpc"' not in await response.aread():
        raise _BadStatus(response)


def _is_session_lost(response: httpx2.Response) -> bool:
    # The protocol says 404. Servers built from the TypeScript SDK's examples say 400.
    return response.status_code in (400, 404) and MCP_SESSION_ID in response.request.headers
