"""Running one command in the sandbox, and ending all its processes when it passes a limit or is stopped."""

import asyncio
import os
import shutil
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

import psutil

from agents.workspaces.sandbox import HOW_TO_INSTALL, MAX_FILE_BYTES, memory_limit, sandboxed
from primer_site.core.files.disk_space import MB
from toolsets.contract import ToolError

MAX_OUTPUT_BYTES = 8 * MB
MAX_PROCESSES = 256
# The embedded database shares the disk.
MIN_FREE_DISK_BYTES = 256 * MB
WATCH_SECONDS = 0.25


@dataclass(frozen=True)
class Ending:
    output: bytes
    exit_code: int
    stopped_because: str


async def run_command(
    command: str,
    folder: Path,
    network_allowed: bool,
    timeout_seconds: float,
    max_file_bytes: int = MAX_FILE_BYTES,
    until_over_quota: Callable[[], Coroutine[Any, Any, str]] | None = None,
) -> Ending:
    """If `until_over_quota` returns, the command is stopped for the reason that it gives."""
    # bubblewrap dies with the thread that started it, so this must be the loop's, which lasts as long as the worker.
    process = await asyncio.create_subprocess_exec(
        *sandboxed(command, folder, network_allowed, timeout_seconds, max_file_bytes),
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=PIPE,
        env={},
        start_new_session=True,
    )
    assert process.stdout and process.stderr
    output, errors = bytearray(), bytearray()
    reading = [
        asyncio.create_task(_collect(process.stdout, output)),
        asyncio.create_task(_collect(process.stderr, errors)),
    ]
    watchers = [asyncio.create_task(_watch(process, folder, output, timeout_seconds))]
    if until_over_quota:
        watchers.append(asyncio.create_task(until_over_quota()))
    try:
        done, _ = await asyncio.wait(watchers, return_when=asyncio.FIRST_COMPLETED)
        stopped_because = done.pop().result()
    finally:
        for watcher in watchers:
            watcher.cancel()
        if process.returncode is None:
            # The group holds the first process of the sandbox's PID namespace, and the kernel ends the rest with it.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        await asyncio.wait(reading)
        exit_code = await process.wait()
    if exit_code and errors and not output:
        cause = errors[:500].decode(errors="replace").strip()
        raise ToolError(f"The command was not run, because the sandbox did not start ({cause}). {HOW_TO_INSTALL}")
    return Ending(bytes(output[:MAX_OUTPUT_BYTES]), exit_code, stopped_because or _output_excess(output))


async def _collect(stream: asyncio.StreamReader, kept: bytearray) -> None:
    while block := await stream.read(2**16):
        if len(kept) <= MAX_OUTPUT_BYTES:
            kept += block


async def _watch(process: asyncio.subprocess.Process, folder: Path, output: bytearray, seconds: float) -> str:
    """Why the command must be stopped, or "" once it has ended by itself."""
    try:
        async with asyncio.timeout(seconds):
            # On a disk that is nearly full already, a command can still make room.
            disk_floor = min(MIN_FREE_DISK_BYTES, await asyncio.to_thread(_free_bytes, folder) // 2)
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(WATCH_SECONDS):
                        await process.wait()
                    return ""
                if excess := _output_excess(output) or await asyncio.to_thread(
                    _excess, process.pid, folder, disk_floor
                ):
                    return excess
    except TimeoutError:
        return f"it timed out after {seconds:g} s"


def _output_excess(output: bytearray) -> str:
    return f"it printed more than {MAX_OUTPUT_BYTES // MB} MB" if len(output) > MAX_OUTPUT_BYTES else ""


def _excess(pid: int, folder: Path, disk_floor: int) -> str:
    """The kernel limits each process. These are the limits on all of them together."""
    try:
        processes = psutil.Process(pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return ""
    if len(processes) > MAX_PROCESSES:
        return f"it started more than {MAX_PROCESSES} processes"
    if sum(map(_resident_bytes, processes)) > memory_limit():
        return f"it used more than {memory_limit() // MB} MB of memory"
    return "the disk is nearly full" if _free_bytes(folder) < disk_floor else ""


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0


def _free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free
