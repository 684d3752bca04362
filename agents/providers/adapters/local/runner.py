"""A worker's end of the process that runs one local model."""

import asyncio
import itertools
import json
import sys
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any, Self

from agents.providers.adapters.local import engine_process
from primer_site.core.outbound.children import inherited_environment
from primer_site.core.runtime.event_loop import spawn

ENDED = "The local model's process has ended. The machine may be short of memory."


class Runner:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process
        self.numbers = itertools.count(engine_process.LOADING + 1)
        self.waiting: dict[int, asyncio.Queue[dict[str, Any]]] = {engine_process.LOADING: asyncio.Queue()}
        self.reading = spawn(self._read())

    @classmethod
    async def start(cls, folder: Path) -> Self:
        """Returns once the model is loaded. Raises RuntimeError."""
        environment = {"RUST_LOG": "warn"} | inherited_environment()
        pipe, command = asyncio.subprocess.PIPE, [sys.executable, "-P", engine_process.__file__, str(folder)]
        runner = cls(await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, env=environment))
        async for _ in runner._pieces(engine_process.LOADING):
            pass
        return runner

    @property
    def is_idle(self) -> bool:
        return not self.waiting

    def generate(self, request: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        if self.reading.done():
            raise RuntimeError(ENDED)
        self.waiting[number := next(self.numbers)] = asyncio.Queue()
        self._say(id=number, request=request)
        return self._pieces(number)

    def stop(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    async def _pieces(self, number: int) -> AsyncGenerator[dict[str, Any], None]:
        try:
            while "piece" in (line := await self.waiting[number].get()):
                yield line["piece"]
            if "error" in line:
                raise RuntimeError(line["error"])
        finally:
            del self.waiting[number]
            self._say(id=number)

    def _say(self, **fields: Any) -> None:
        if self.process.stdin and not self.process.stdin.is_closing():
            self.process.stdin.write(json.dumps(fields).encode() + b"\n")

    async def _read(self) -> None:
        assert self.process.stdout
        async for text in self.process.stdout:
            if queue := self.waiting.get((line := json.loads(text))["id"]):
                queue.put_nowait(line)
        for queue in self.waiting.values():
            queue.put_nowait({"error": ENDED})
