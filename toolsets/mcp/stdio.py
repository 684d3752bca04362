"""Running a server as a child process.

The SDK's stdio client logs a traceback for each stray line and drops a flawed answer, so the lines are read here.
"""

import asyncio
import json
import logging
import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, ObjectReceiveStream, ObjectSendStream, Process
from mcp import types
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage

from primer_site.core.outbound.settings import child_environment
from toolsets.mcp import answers, supervisor
from toolsets.servers.server import Server

logger = logging.getLogger(__name__)

STDERR_BYTES = 32_768
STDERR_LINES = 40
MAX_LOGGED_LENGTH = 500
# A server that keeps printing gets another warning each time the count has grown by this factor.
WARNING_FACTOR = 10
EXIT_SECONDS = 2
PIPE_ERRORS = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


class Stderr(asyncio.Protocol):
    """The last lines that a server wrote. The pipe's end means that its processes have gone."""

    def __init__(self, server: Server, on_end: Callable[[], None]) -> None:
        self._server = server
        self._on_end = on_end
        self._tail = b""
        self._was_cut = False

    def data_received(self, data: bytes) -> None:
        self._was_cut |= len(self._tail) + len(data) > STDERR_BYTES
        self._tail = (self._tail + data)[-STDERR_BYTES:]

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_end()

    def lines(self) -> list[str]:
        lines = self._server.scrub(self._tail.decode(errors="replace")).splitlines()
        # A line that was cut may start with the end of a secret, which scrubbing would not know.
        whole = lines[1:] if self._was_cut else lines
        return [line for line in whole if line.strip()][-STDERR_LINES:]


class StrayLines:
    """Counts what a server prints to stdout that is not MCP."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._count = self._reported = 0
        self._last = b""

    def add(self, line: bytes) -> None:
        self._count += 1
        self._last = line

    def report(self) -> None:
        if self._count > self._reported * WARNING_FACTOR:
            self._reported = self._count
            last = self._server.scrub(self._last.decode(errors="replace"))[:MAX_LOGGED_LENGTH]
            text = "Toolset %s: lines of output skipped as not MCP: %d. The last: %r"
            logger.warning(text, self._server.toolset_id, self._count, last)


class Pipes:
    """Carries messages between the SDK's session and the server, one a line."""

    def __init__(self, server: Server) -> None:
        self._strays = StrayLines(server)
        # The method of each request that has no answer yet, by its id.
        self._waiting: dict[Any, str] = {}

    async def read(self, stdout: ByteReceiveStream, session: ObjectSendStream[SessionMessage | Exception]) -> None:
        with suppress(*PIPE_ERRORS):
            try:
                async for line in _lines(stdout):
                    if message := answers.read_message(line):
                        self._strays.report()
                        await session.send(SessionMessage(self._matched(message)))
                    elif line.strip():
                        self._strays.add(line)
            finally:
                self._strays.report()
                await session.aclose()

    async def write(self, session: ObjectReceiveStream[SessionMessage], stdin: ByteSendStream) -> None:
        async for sent in session:
            if isinstance(sent.message, types.JSONRPCRequest):
                self._waiting[sent.message.id] = sent.message.method
            await stdin.send(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    def _matched(self, message: types.JSONRPCMessage) -> types.JSONRPCMessage:
        """A server that could not read a request answers with no id. With one call waiting, it was that one."""
        if isinstance(message, types.JSONRPCError) and message.id is None:
            calls = [request_id for request_id, method in self._waiting.items() if method == "tools/call"]
            if len(calls) == 1 and message.error.code in (types.PARSE_ERROR, types.INVALID_REQUEST):
                message.id = calls[0]
        if isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
            self._waiting.pop(message.id, None)
        return message


@asynccontextmanager
async def connect(server: Server, stderr: Stderr) -> AsyncIterator[Any]:
    to_session, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_session = anyio.create_memory_object_stream[SessionMessage]()
    pipes = Pipes(server)

    async def write(stdin: ByteSendStream) -> None:
        # A server that no longer reads will answer nothing more.
        with to_session, suppress(*PIPE_ERRORS):
            await pipes.write(from_session, stdin)

    with to_session, incoming, outgoing, from_session:
        async with _running(server, stderr) as process, anyio.create_task_group() as tasks:
            assert process.stdout and process.stdin
            tasks.start_soon(pipes.read, process.stdout, to_session)
            tasks.start_soon(write, process.stdin)
            yield incoming, outgoing
            tasks.cancel_scope.cancel()


@asynccontextmanager
async def _running(server: Server, stderr: Stderr) -> AsyncIterator[Process]:
    launch = {"command": [server.command, *server.args], "env": _environment(server)}
    read_end, write_end = os.pipe()
    with os.fdopen(write_end, "wb") as errlog, anyio.CancelScope(shield=True):
        reader, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: stderr, os.fdopen(read_end, "rb", 0))
        process = await anyio.open_process(
            [sys.executable, "-I", "-S", supervisor.__file__],
            env=get_default_environment() | {supervisor.LAUNCH_VARIABLE: json.dumps(launch)},
            stderr=errlog,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with anyio.move_on_after(EXIT_SECONDS, shield=True), suppress(*PIPE_ERRORS):
            assert process.stdin
            await process.stdin.aclose()
            await process.wait()
        # The supervisor now ends whatever is left.
        reader.close()
        with anyio.move_on_after(supervisor.GRACE_SECONDS + EXIT_SECONDS, shield=True):
            await process.aclose()


def _environment(server: Server) -> dict[str, str]:
    # A toolset's own HTTPS_PROXY must not lose to our https_proxy.
    own = {name.lower() for name in server.env}
    outbound = {name: value for name, value in child_environment().items() if name.lower() not in own}
    return get_default_environment() | outbound | server.env


async def _lines(stream: ByteReceiveStream) -> AsyncIterator[bytes]:
    pending: list[bytes] = []
    async for block in stream:
        pending.append(block)
        if b"\n" in block:
            *lines, rest = b"".join(pending).split(b"\n")
            pending = [rest]
            for line in lines:
                yield line
    yield b"".join(pending)
