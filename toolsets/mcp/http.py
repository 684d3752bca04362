"""Reaching a server by its URL, over streamable HTTP or the older SSE transport."""

import json
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp import types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from primer_site.core.outbound.settings import tls_context
from primer_site.core.patches.mcp_errors import ReachesTheCaller
from toolsets.credentials.connections import OWN_KEY_REFUSED
from toolsets.credentials.identity import META_KEY, identity_headers
from toolsets.credentials.oauth_client import auth_for
from toolsets.mcp import answers
from toolsets.servers.network import network_failure
from toolsets.servers.server import NoAnswer, Server, ServerError, SessionLost

CONNECT_SECONDS = 10
MAX_EVENT_BYTES = 64 * 1024 * 1024
HINTS = {
    401: "It needs authorization: choose Connect if it uses OAuth, or check the toolset's headers.",
    403: "Check the toolset's headers.",
    404: "Check the URL, which often ends in /mcp.",
    405: "If the URL serves the older SSE transport, choose that kind.",
}
SSE_HINTS = HINTS | {404: "Check the URL, which often ends in /sse."}
SSE_HINTS |= dict.fromkeys([400, 405, 406], "If the URL serves streamable HTTP, choose that kind.")


class RequestFailed(ReachesTheCaller):
    def __init__(self, failure: ServerError, status: int | None = None) -> None:
        super().__init__(str(failure))
        self.failure, self.status = failure, status

    @property
    def is_unreachable(self) -> bool:
        return self.status is None and not isinstance(self.failure, NoAnswer)


@asynccontextmanager
async def connect(server: Server, on_end: Callable[[], None]) -> AsyncIterator[Any]:
    """`on_end` is called when the one stream of the SSE transport ends."""
    client = _Client(server, on_end)
    if server.uses_sse:
        async with sse_client(
            server.url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=MAX_EVENT_BYTES
        ) as streams:
            yield streams
    else:
        async with (
            client,
            streamable_http_client(
                server.url, http_client=client, max_sse_event_size=MAX_EVENT_BYTES, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams


class _Client(httpx2.AsyncClient):
    def __init__(self, server: Server, on_end: Callable[[], None]) -> None:
        super().__init__(
            headers=server.headers,
            auth=auth_for(server) if server.uses_oauth else None,
            # Each call has its own deadline, and none should spend it queueing for a socket.
            timeout=httpx2.Timeout(CONNECT_SECONDS, read=None),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
            verify=tls_context(),
            event_hooks={"request": [self._note_token, _add_identity]},
        )
        self._server, self._on_end = server, on_end

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        is_sse_stream = self._server.uses_sse and request.method == "GET"
        if request.method != "POST" and not is_sse_stream:
            return _with_repairs(await super().send(request, **options), request)
        try:
            response = await super().send(request, **options)
            await self._check_status(response)
        except (httpx2.RequestError, ssl.SSLError) as error:
            raise RequestFailed(network_failure(error)) from None
        return _with_repairs(response, request, self._on_end if is_sse_stream else None)

    async def _note_token(self, request: httpx2.Request) -> None:
        if self._server.uses_oauth:
            self._server.note_token(request.headers.get("Authorization", "").removeprefix("Bearer "))

    async def _check_status(self, response: httpx2.Response) -> None:
        status, uses_sse = response.status_code, self._server.uses_sse
        if not response.is_error:
            return
        body = await response.aread()
        has_session = response.request.method == "POST" if uses_sse else MCP_SESSION_ID in response.request.headers
        is_answer = answers.read_message(body) is not None
        # The protocol says 404. Servers built from the TypeScript SDK's examples say 400, as may a tool's error.
        is_about_session = not is_answer or b"session" in body.lower() or b"not initialized" in body
        is_session_lost = has_session and (status == 404 or (status == 400 and is_about_session))
        # A JSON-RPC error says more than its status, and the SDK passes it on.
        if not (uses_sse or is_session_lost or status in (401, 403)) and is_answer:
            return
        hint = "" if is_session_lost else (SSE_HINTS if uses_sse else HINTS).get(status, "")
        if self._server.user_id is not None and status in (401, 403):
            hint = OWN_KEY_REFUSED
        # A gateway sends a 5xx also when the server behind it has acted.
        kind = SessionLost if is_session_lost else ServerError if status < 500 else NoAnswer
        raise RequestFailed(kind(f"The server answered HTTP {status}. {hint}".strip()), status)


async def _add_identity(request: httpx2.Request) -> None:
    """From the call's own `_meta`, since one connection carries the calls of many users."""
    if request.method == "POST" and META_KEY.encode() in (body := await request.aread()):
        match json.loads(body) if request.headers.get("Content-Type") == "application/json" else None:
            case {"method": "tools/call", "params": {"_meta": dict(meta)}} if META_KEY in meta:
                request.headers.update(identity_headers(meta[META_KEY]))


def _with_repairs(
    response: httpx2.Response, request: httpx2.Request, on_end: Callable[[], None] | None = None
) -> httpx2.Response:
    if response.is_redirect or not response.headers.get("Content-Type", "").lower().startswith(_RepairedBody.TYPES):
        return response
    headers = [(name, value) for name, value in response.headers.multi_items() if name not in _RepairedBody.STALE]
    body = _RepairedBody(response, request, on_end)
    return httpx2.Response(response.status_code, headers=headers, stream=body, request=response.request)


class _RepairedBody(httpx2.AsyncByteStream):
    """A response's body, with each flawed answer in it made readable for the SDK."""

    TYPES = ("application/json", "text/event-stream")
    STALE = ("content-encoding", "content-length")

    def __init__(self, response: httpx2.Response, request: httpx2.Request, on_end: Callable[[], None] | None) -> None:
        self._response, self._request, self._on_end = response, request, on_end

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            if self._response.headers["Content-Type"].lower().startswith("application/json"):
                yield self._whole(await self._response.aread())
            else:
                async for lines in self._lines():
                    yield b"".join(map(_repaired_line, lines))
        finally:
            if self._on_end:
                self._on_end()

    async def aclose(self) -> None:
        await self._response.aclose()

    def _whole(self, body: bytes) -> bytes:
        """Whatever id it has, it answers the request that it came for."""
        message = answers.read_message(body)
        if not isinstance(message, types.JSONRPCResponse | types.JSONRPCError) or not self._request.content:
            return body
        message.id = json.loads(self._request.content).get("id")
        return message.model_dump_json(by_alias=True, warnings=False).encode()

    async def _lines(self) -> AsyncIterator[list[bytes]]:
        pending = bytearray()
        async for block in self._response.aiter_bytes():
            pending += block
            if b"\n" in block or b"\r" in block or len(pending) > MAX_EVENT_BYTES:
                lines = bytes(pending).splitlines(keepends=True)
                # The SDK refuses a line past the limit, once it has seen that much of it.
                is_whole = lines[-1].endswith((b"\n", b"\r")) or len(lines[-1]) > MAX_EVENT_BYTES
                pending = bytearray(b"" if is_whole else lines.pop())
                yield lines
        yield [bytes(pending)]


def _repaired_line(line: bytes) -> bytes:
    data = line.removeprefix(b"data:").strip()
    # One line of an event that spans several is no whole answer.
    if not (line.startswith(b"data:") and b'"jsonrpc"' in data and data.endswith(b"}")) or answers.valid_message(data):
        return line
    repaired = answers.repaired_answer(data)
    if not isinstance(repaired, types.JSONRPCResponse | types.JSONRPCError):
        return line
    return b"data: " + repaired.model_dump_json(by_alias=True).encode() + line[len(line.rstrip(b"\r\n")) :]
