"""One embedded server for each data folder. A second would not hear the first one's news, which stays in memory."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock, Timeout


@contextmanager
def only_server(data_dir: Path) -> Iterator[Callable[[str], None]]:
    """Gives a function that notes where this server listens. The system frees the lock however the process ends."""
    lock, holder = FileLock(data_dir / "serve.lock", timeout=0), data_dir / "serve.txt"

    def note(state: str) -> None:
        # A full disk must not keep the server from starting.
        with suppress(OSError):
            holder.write_text(f"process {os.getpid()} on {socket.gethostname()}, {state}")

    try:
        lock.acquire()
    except Timeout:
        first = holder.read_text() if holder.exists() else ""
        raise ImproperlyConfigured(
            f"Another `primer serve` uses {data_dir}: {first or 'it is still starting'}. Stop it, or choose another "
            "PRIMER_DATA_DIR. To run several servers, set PRIMER_DATABASE_URL and PRIMER_REDIS_URL."
        ) from None
    try:
        note("still starting")
        yield lambda address: note(f"at {address}")
    finally:
        lock.release()
