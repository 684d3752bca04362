"""One kept connection to an MCP server. One task owns it from open to close, and any task may make requests."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import anyio
from mcp import ClientSession, ConnectionClosedError, MCPError, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from pydantic import ValidationError

from toolsets.contract import Result
from toolsets.mcp import http, listing, results, stdio
from toolsets.mcp.server import ListedTool, NoAnswer, Server, ServerError

logger = logging.getLogger(__name__)

CLIENT = types.Implementation(name="primer", version=version("primer"))
START_SECONDS = 60
LIST_SECONDS = 60
# However short a call's own timeout, its server gets this long to start.
LEAST_START_SECONDS = 15
# A server may change its tools and not say so.
LISTING_TRUSTED_SECONDS = 30
LAST_WORDS_SECONDS = 0.5
MAX_LOGGED_LENGTH = 500

# The SDK's tracebacks quote what a server sent, secrets included. We report the same faults, scrubbed.
for name in ("mcp.client.stdio", "mcp.client.streamable_http", "client"):
    logging.getLogger(name).addFilter(lambda record: record.levelno >= logging.WARNING and not record.exc_info)


class Connection:
    def __init__(self, server: Server, on_tools_changed: Callable[[], None]) -> None:
        self.server = server
        self.retired = False
        self._on_tools_changed = on_tools_changed
        # The tools on offer at this connection's last listing, by name.
        self.fingerprints: dict[str, str] = {}
        self.listing_lock = asyncio.Lock()
        self._listed_at: float | None = None
        self._in_flight = 0
        self._session: ClientSession | None = None
        self._failure = "The connection was closed before the server answered."
        self._settled = asyncio.Event()
        self._exited = asyncio.Event()
        self._scope = anyio.CancelScope()
        self.stderr = stdio.Stderr(server, on_end=self._server_exited)
        self.owner = asyncio.create_task(self._own(), name=f"mcp {server.toolset_id}")

    @property
    def is_starting(self) -> bool:
        return not self._settled.is_set()

    @property
    def is_busy(self) -> bool:
        return self._in_flight > 0

    @property
    def needs_listing(self) -> bool:
        """Age alone counts only while it is idle, since some servers answer nothing during a call."""
        if self._listed_at is None:
            return True
        return not self.is_busy and time.monotonic() - self._listed_at > LISTING_TRUSTED_SECONDS

    async def call(
        self, name: str, arguments: dict[str, Any], seconds: float, confirm: Callable[[], Awaitable[None]]
    ) -> Result:
        """Raises NoAnswer when the call may have happened, and another ServerError when it did not."""
        async with self._in_use(max(seconds, LEAST_START_SECONDS)) as session:
            # Starting can take long enough for the run to have gone to another worker.
            await confirm()
            async with self._request(seconds):
                try:
                    return results.to_result(await session.call_tool(name, arguments), self.server)
                except MCPError as error:
                    if isinstance(error, ConnectionClosedError) or error.code == types.PARSE_ERROR:
                        raise
                    return Result(self.server.scrub(f"The server answered with an error: {error}"), is_error=True)

    async def list_tools(self, seconds: float = math.inf) -> list[ListedTool]:
        async with (
            self._in_use(max(seconds, LEAST_START_SECONDS)) as session,
            self._request(min(max(seconds, LEAST_START_SECONDS), LIST_SECONDS)),
        ):
            # Set first, so that a change announced meanwhile still counts.
            self._listed_at = time.monotonic()
            tools = await listing.list_tools(session, self.server)
        self.fingerprints = {tool.name: tool.fingerprint for tool in tools if not tool.problem}
        return tools

    def retire(self) -> None:
        """Take no more requests, and close once those in flight have ended."""
        self.retired = True
        if not self._in_flight:
            self.close()

    def close(self) -> None:
        self.retired = True
        self._scope.cancel()

    @asynccontextmanager
    async def _in_use(self, start_seconds: float) -> AsyncIterator[ClientSession]:
        session = await self._started(start_seconds)
        self._in_flight += 1
        try:
            yield session
        finally:
            self._in_flight -= 1
            if self.retired:
                self.retire()

    @asynccontextmanager
    async def _request(self, seconds: float) -> AsyncIterator[None]:
        """Turns any fault into a ServerError. A server that hung or broke gets no further request."""
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            self.retired = True
            raise NoAnswer(f"The server did not answer within {seconds:g} s.") from None
        except Exception as error:
            self.retired = True
            raise await self._explain(error) from None

    async def _started(self, seconds: float) -> ClientSession:
        with anyio.move_on_after(seconds):
            await self._settled.wait()
            if self._session is None:
                raise ServerError(self._failure)
            return self._session
        raise ServerError(f"The server has not finished starting after {seconds:g} s.")

    async def _own(self) -> None:
        transport = http.connect(self.server) if self.server.url else stdio.connect(self.server, self.stderr)
        try:
            with self._scope:
                async with (
                    transport as (read, write),
                    ClientSession(
                        read,
                        write,
                        client_info=CLIENT,
                        message_handler=self._on_message,
                        middleware=[listing.shield_entries],
                        # A call that happened must not read as failed for an output that misses its schema.
                        validate_tool_results=False,
                    ) as session,
                ):
                    await self._keep(session)
        except Exception as error:
            self._failure = str(await self._explain(error))
        finally:
            self.retired = True
            self._settled.set()

    async def _keep(self, session: ClientSession) -> None:
        try:
            with anyio.fail_after(START_SECONDS):
                await _shake_hands(session)
            self._session = session
        except TimeoutError:
            self._failure = f"The server did not start within {START_SECONDS} s."
        except Exception as error:
            self._failure = str(await self._explain(error))
        if self._session is None:
            self.close()
        # Before the transport closes, which can take seconds.
        self._settled.set()
        await anyio.sleep_forever()

    async def _explain(self, error: BaseException) -> ServerError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ServerError):
            return error
        if isinstance(error, OAuthError):
            advice = " An admin must choose Connect again." if isinstance(error, AuthorizationRequiredError) else ""
            return ServerError(self.server.scrub(f"{error}.{advice}"))
        if isinstance(error, ConnectionClosedError):
            if self.server.url:
                return http.classify(error.__cause__)
            with anyio.move_on_after(LAST_WORDS_SECONDS):
                await self._exited.wait()
                return NoAnswer(self._failure)
            return NoAnswer("The server closed its connection.")
        # A pydantic error quotes a shortened input, in which a secret would not be recognised.
        if isinstance(error, ValidationError) or (isinstance(error, MCPError) and error.code == types.PARSE_ERROR):
            return NoAnswer("The server's answer is not valid MCP, or holds broken Unicode.")
        return NoAnswer(self.server.scrub(f"The request to the server failed: {error}"))

    def _server_exited(self) -> None:
        # The guard's last line says how the server ended.
        if not self._scope.cancel_called:
            self._failure = "".join(self.stderr.lines()[-1:]) or "The server exited."
        self._exited.set()
        self.retire()

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._listed_at = None
            self._on_tools_changed()
        elif isinstance(message, ValidationError):
            line = self.server.scrub(str(message.errors()[0]["input"]))[:MAX_LOGGED_LENGTH]
            logger.warning("Toolset %s: skipped output that is not MCP: %r", self.server.toolset_id, line)


async def _shake_hands(session: ClientSession) -> None:
    # The older handshake goes first: many servers of its time crash on, or ignore, a method that they do not know.
    try:
        await session.initialize()
    except MCPError as error:
        if error.code not in (types.UNSUPPORTED_PROTOCOL_VERSION, types.METHOD_NOT_FOUND):
            raise
        await session.discover()
