import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> asyncio.Future[T]:
    """Like asyncio.to_thread, but minutes of downloading or generating hold up neither a pool nor a shutdown."""
    result: Future[T] = Future()

    def run() -> None:
        if not result.set_running_or_notify_cancel():
            return
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)
        except BaseException as panic:  # A Rust panic is not an Exception.
            result.set_exception(RuntimeError(str(panic)))

    threading.Thread(target=run, name="local-model", daemon=True).start()
    return asyncio.wrap_future(result)
