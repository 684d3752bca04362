"""Reading a file, in a child process with limits on memory and time. It blocks, so call it in a thread."""

import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import orjson

from primer_site.core.documents import child, formats
from primer_site.core.documents.document import MAX_FILE_BYTES, Document, Page, Unreadable, too_large
from primer_site.core.errors import Refusal

SECONDS = 60
# The children that one process may have. Starting one takes a third of a second, so each is kept for the next file.
_child_slots = threading.Semaphore(4)
_idle: list["_Child"] = []


class NotRead(Refusal):
    """Its text names the file and the cause. Its code is one of `Unreadable`'s."""

    def __init__(self, name: str, why: Unreadable) -> None:
        super().__init__(f"{name} {why.cause}", why.code)
        self.cause = why.cause
        self.status = 413 if why.code == "too_large" else 400


def read_document(name: str, data: bytes) -> Document:
    """Raises NotRead."""
    return as_document(in_child(formats.read, name, data))


def as_document(fields: dict[str, Any]) -> Document:
    return Document(fields["kind"], tuple(Page(**page) for page in fields["pages"]))


def in_child(function: Callable[[str, bytes], Any], name: str, data: bytes) -> Any:
    """What the function returns, as JSON. Its module must load without Django. Raises NotRead."""
    if len(data) > MAX_FILE_BYTES:
        raise NotRead(name, too_large(f"is larger than {MAX_FILE_BYTES // 2**20} MB"))
    with _child_slots:
        reader = _take_child()
        try:
            answer = reader.ask(function, name, data)
        except Unreadable as error:
            reader.stop()
            raise NotRead(name, error) from None
        _idle.append(reader)
    if "cause" in answer:
        raise NotRead(name, Unreadable(answer["cause"], answer["code"]))
    return answer["result"]


class _Child:
    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        environment = {"PYTHONPATH": str(Path(__file__).parents[3]), "OPENBLAS_NUM_THREADS": "1"}
        with theirs:
            command = [sys.executable, "-P", "-m", child.__name__, str(theirs.fileno())]
            quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
            self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()], env=environment, **quiet)  # type: ignore[call-overload]
        self.used_at = time.monotonic()

    def ask(self, *request: Any) -> dict[str, Any]:
        try:
            self.pipe.send_bytes(pickle.dumps(request))
            if not self.pipe.poll(SECONDS):
                raise too_large(f"takes more than {SECONDS} s to read")
            self.used_at = time.monotonic()
            return orjson.loads(self.pipe.recv_bytes())
        except (EOFError, ConnectionError):
            # A library in Rust or C ends the process when it gets no more memory.
            raise Unreadable(f"is damaged, or needs more than {child.MEMORY_MB:,} MB to read.", "damaged") from None

    def stop(self) -> None:
        self.pipe.close()
        self.process.kill()
        self.process.wait()


def _take_child() -> _Child:
    with suppress(IndexError):
        while reader := _idle.pop():
            if time.monotonic() - reader.used_at < child.IDLE_SECONDS / 2 and reader.process.poll() is None:
                return reader
            reader.stop()
    return _Child()
