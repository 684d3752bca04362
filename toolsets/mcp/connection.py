"""One kept connection to an MCP server. One task owns it from open to close, and any task may make requests."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import anyio
from mcp import ClientSession, ConnectionClosedError, MCPError, types
from mcp.client.oauth import OAuthError
from pydantic import ValidationError

from toolsets.contract import CallContext, NeedsInput, Result, Resumption
from toolsets.credentials import oauth_client
from toolsets.mcp import elicitation, http, listing, results, stdio, subscription
from toolsets.mcp.handshake import negotiate_revision
from toolsets.servers.server import HeadersRefused, ListedTool, NoAnswer, Server, ServerError, SessionLost

CLIENT = types.Implementation(name="primer", version=version("primer"))
START_SECONDS = 60
LIST_SECONDS = 60
# However short a call's own timeout, its server gets this long to start.
LEAST_START_SECONDS = 15
# A server may change its tools and not say so.
LISTING_TRUSTED_SECONDS = 30
STDERR_WAIT_SECONDS = 0.5
SUBSCRIBE_SECONDS = 2
# For a server that asks for nothing but to be called again with its state.
MAX_CONTINUATIONS = 10
CONTINUE_AFTER_SECONDS = 0.25

# The SDK's tracebacks quote what a server sent, secrets included. We report the same faults, scrubbed.
for name in ("mcp.client.sse", "mcp.client.streamable_http", "client"):
    logging.getLogger(name).addFilter(lambda record: record.levelno >= logging.WARNING and not record.exc_info)


class Connection:
    def __init__(self, server: Server, on_tools_changed: Callable[[], None]) -> None:
        self.server = server
        self.retired = False
        # The pool sets these: how many requests use it, when the last one ended, and whether it is closed once idle.
        self.holders, self.used_at, self.is_spare = 0, time.monotonic(), False
        self._calls = elicitation.CallsInFlight()
        self._on_tools_changed = on_tools_changed
        # The tools on offer at this connection's last listing, by name.
        self.fingerprints: dict[str, str] = {}
        self.listing_lock = asyncio.Lock()
        # Why a listing before a call failed. The calls that queued behind it fail with it.
        self.listing_failure: ServerError | None = None
        self._listed_at: float | None = None
        self._in_flight = 0
        self._session: ClientSession | None = None
        self._failure = "The connection was closed before the server answered."
        self._settled = asyncio.Event()
        self._listening = asyncio.Event()
        self._ended = asyncio.Event()
        self._give_up_at = 0.0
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
        """An old listing is refreshed only when idle, since some servers answer nothing during a call."""
        if self._listed_at is None:
            return True
        return not self.is_busy and time.monotonic() - self._listed_at > LISTING_TRUSTED_SECONDS

    async def started(self, call_seconds: float = math.inf) -> ClientSession:
        """Calls that wait for the same start give up together."""
        seconds, now = max(call_seconds, LEAST_START_SECONDS), anyio.current_time()
        if self._give_up_at <= now and seconds < START_SECONDS:
            self._give_up_at = now + seconds
        with anyio.CancelScope(deadline=self._give_up_at if seconds < START_SECONDS else math.inf):
            await self._settled.wait()
            if self._session is None:
                raise ServerError(self._failure)
            return self._session
        raise ServerError(f"The server has not finished starting after {seconds:g} s.")

    async def call(
        self, name: str, arguments: dict[str, Any], seconds: float, context: CallContext, meta: Any
    ) -> Result | NeedsInput:
        """Raises NoAnswer when the call may have happened, and another ServerError when it did not."""
        resumption = context.resumption
        async with self._in_use(seconds) as session:
            for _ in range(MAX_CONTINUATIONS):
                # Starting can take long enough for the run to have gone to another worker.
                await context.confirm()
                try:
                    answer = await self._call(session, name, arguments, seconds, context, meta, resumption)
                except MCPError as error:
                    if session.discover_result and error.code == types.HEADER_MISMATCH:
                        self._listed_at = None
                        raise HeadersRefused(self.server.scrub(_error_answer(error))) from None
                    return Result(self.server.scrub(_error_answer(error)), is_error=True)
                if answer.get("resultType") != "input_required":
                    break
                wanted = elicitation.input_wanted(answer, self.server)
                if isinstance(wanted, Result) or wanted.forms:
                    return wanted
                if wanted.state is None:
                    return Result("The tool did not finish, and did not say what it needs.", is_error=True)
                resumption = Resumption(wanted.state, {})
                await asyncio.sleep(CONTINUE_AFTER_SECONDS)
            else:
                return Result(f"The tool did not finish in {MAX_CONTINUATIONS} rounds.", is_error=True)
        return await asyncio.to_thread(results.to_result, answer, self.server)

    async def _call(
        self,
        session: ClientSession,
        name: str,
        arguments: dict[str, Any],
        seconds: float,
        context: CallContext,
        meta: Any,
        resumption: Resumption | None,
    ) -> dict[str, Any]:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            context.report(self.server.scrub(message or ""), progress, total)

        answers: Any = resumption.answers if resumption else {}
        try:
            async with self._request(session, seconds) as timeout:
                with self._calls.holding(context, timeout):
                    answer = await session.call_tool(
                        name,
                        arguments,
                        progress_callback=on_progress,
                        input_responses={key: types.ElicitResult(**each) for key, each in answers.items()} or None,
                        request_state=resumption.state if resumption else None,
                        meta=meta,
                    )
        finally:
            if self._calls.has_abandoned and self.server.toolset_id in elicitation.needing_one_call_at_a_time:
                self.retired = True
        return results.unshielded(answer)

    async def read_resource(self, uri: str, seconds: float) -> Result:
        try:
            async with self._in_use(seconds) as session, self._request(session, seconds):
                answer = await session.read_resource(uri)
        except MCPError as error:
            return Result(self.server.scrub(_error_answer(error)), is_error=True)
        return await asyncio.to_thread(results.resource_to_result, results.unshielded(answer), self.server)

    async def list_tools(self, seconds: float = math.inf) -> list[ListedTool]:
        try:
            async with (
                self._in_use(seconds) as session,
                self._request(session, min(max(seconds, LEAST_START_SECONDS), LIST_SECONDS)),
            ):
                # Set first, so that a change announced meanwhile still counts.
                self._listed_at = time.monotonic()
                tools = await listing.list_tools(session, self.server)
        except MCPError as error:
            self.retire()
            raise await self._explain(error) from None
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
    async def _in_use(self, seconds: float) -> AsyncIterator[ClientSession]:
        session = await self.started(seconds)
        self._in_flight += 1
        try:
            yield session
        finally:
            self._in_flight -= 1
            if self.retired:
                self.retire()

    @asynccontextmanager
    async def _request(self, session: ClientSession, seconds: float) -> AsyncIterator[asyncio.Timeout]:
        """Turns any fault but an error answer into a ServerError. A server that hung or broke gets no more requests."""
        if self._ended.is_set() or self._scope.cancel_called:
            raise SessionLost("The server closed its connection.")
        try:
            async with asyncio.timeout(seconds) as timeout:
                yield timeout
        except TimeoutError:
            self.retired = True
            raise NoAnswer(f"The server did not answer within {seconds:g} s.") from None
        except Exception as error:
            if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
                if error.code != types.UNSUPPORTED_PROTOCOL_VERSION or not session.discover_result:
                    raise
                error = SessionLost("The server no longer speaks the revision of MCP that it agreed to.")
            self.retired = True
            raise await self._explain(error) from None

    async def _own(self) -> None:
        server = self.server
        transport = http.connect(server, self._stream_ended) if server.url else stdio.connect(server, self.stderr)
        self._scope.deadline = anyio.current_time() + START_SECONDS
        try:
            with self._scope:
                async with (
                    transport as (read, write),
                    ClientSession(
                        read,
                        write,
                        client_info=CLIENT,
                        message_handler=self._on_message,
                        elicitation_callback=self._on_question,
                        middleware=[listing.shield_entries, results.shield_result],
                        # A call that happened must not read as failed for an output that misses its schema.
                        validate_tool_results=False,
                    ) as session,
                ):
                    await self._keep(session)
        except Exception as error:
            self._failure = str(await self._explain(error))
        finally:
            self.retired = True
            self._ended.set()
            self._settle()

    async def _keep(self, session: ClientSession) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                await negotiate_revision(session, self.server)
                self._scope.deadline = math.inf
                if subscription.is_offered(session):
                    tasks.start_soon(subscription.listen_for_changes, session, self._on_listening)
                    with anyio.move_on_after(SUBSCRIBE_SECONDS):
                        await self._listening.wait()
                self._session = session
                self._settle()
                await anyio.sleep_forever()
        except Exception as error:
            self._failure = str(await self._explain(error))
        finally:
            self.close()
            # Before the transport closes, which can take seconds.
            self._settle()

    def _settle(self) -> None:
        if self.is_starting and anyio.current_time() >= self._scope.deadline:
            self._failure = f"The server did not start within {START_SECONDS} s."
        self._settled.set()

    async def _explain(self, error: BaseException) -> ServerError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ServerError):
            return error
        if isinstance(error, http.RequestFailed):
            return type(error.failure)(self.server.scrub(str(error)))
        if isinstance(error, OAuthError):
            return await oauth_client.explain(error, self.server)
        if isinstance(error, ConnectionClosedError):
            if self.server.url:
                return NoAnswer("The connection to the server closed.")
            with anyio.move_on_after(STDERR_WAIT_SECONDS):
                await self._ended.wait()
                return NoAnswer(self._failure)
            return NoAnswer("The server closed its connection.")
        # A pydantic error quotes a shortened input, in which a secret would not be recognised.
        if isinstance(error, ValidationError) or (isinstance(error, MCPError) and error.code == types.PARSE_ERROR):
            return NoAnswer("The server's answer is not valid MCP.")
        return NoAnswer(self.server.scrub(f"The request to the server failed: {error}"))

    def _server_exited(self) -> None:
        # The supervisor's last line says how the server ended.
        if not self._scope.cancel_called:
            self._failure = "".join(self.stderr.lines()[-1:]) or "The server exited."
        self._stream_ended()

    def _stream_ended(self) -> None:
        self._ended.set()
        self.retire()

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._tools_changed()

    async def _on_question(self, context: Any, params: Any) -> types.ElicitResult | types.ErrorData:
        call = self._calls.asker()
        if not elicitation.came_with_its_call():
            elicitation.needing_one_call_at_a_time.add(self.server.toolset_id)
        if call is None:
            if self._calls.has_abandoned:
                self.retire()
            words = "primer cannot tell whose call this question belongs to. Call the tool again."
            return types.ErrorData(code=types.INVALID_REQUEST, message=words)
        try:
            form = elicitation.form_of(params.model_dump(mode="json", by_alias=True, exclude_none=True), self.server)
        except elicitation.Unanswerable as what:
            return types.ErrorData(code=types.INVALID_PARAMS, message=f"primer cannot show {what}.")
        return types.ElicitResult(**await call.ask(form))

    def _tools_changed(self) -> None:
        self._listed_at = None
        self._on_tools_changed()

    def _on_listening(self) -> None:
        self._listening.set()
        # A change since the last listing may have been announced to nobody.
        if self._listed_at is not None:
            self._tools_changed()


def _error_answer(error: MCPError) -> str:
    if error.code == types.PARSE_ERROR:
        # The SDK's words quote a shortened input, in which a secret would not be recognised.
        return "The server answered, but the request or its answer could not be read. The call may have had effects."
    return f"The server answered with an error: {error}"
