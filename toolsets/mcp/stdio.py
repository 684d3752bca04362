"""Starting a server as a child process, and keeping the end of its stderr."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from mcp.client.stdio import StdioServerParameters, get_default_environment, stdio_client

from toolsets.mcp import guard
from toolsets.mcp.server import Server

STDERR_BYTES = 32_768
STDERR_LINES = 40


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


@asynccontextmanager
async def connect(server: Server, stderr: Stderr) -> AsyncIterator[Any]:
    launch = {"command": [server.command, *server.args], "env": get_default_environment() | server.env}
    parameters = StdioServerParameters(
        command=sys.executable, args=["-I", "-S", guard.__file__], env={guard.LAUNCH_VARIABLE: json.dumps(launch)}
    )
    read_end, write_end = os.pipe()
    with os.fdopen(write_end, "w") as errlog:
        reader, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: stderr, os.fdopen(read_end, "rb", 0))
        try:
            async with stdio_client(parameters, errlog) as streams:
                errlog.close()
                yield streams
        finally:
            reader.close()
