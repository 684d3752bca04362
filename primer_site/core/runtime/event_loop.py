"""The process's one asyncio loop, and the few threads that do its database work."""

import asyncio
import contextvars
import logging
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import partial
from typing import Any, ParamSpec, TypeVar

from django.db import DatabaseError, InterfaceError, InternalError, OperationalError, close_old_connections, connection

from primer_site.core.errors import database_code
from primer_site.core.runtime.fair_executor import FairExecutor

P = ParamSpec("P")
T = TypeVar("T")
logger = logging.getLogger(__name__)

# A connection that has rested this long is checked before use, in case the database restarted.
RESTED_SECONDS = 0.5
DATABASE_PATIENCE_SECONDS = 600
IDLE_IN_TRANSACTION = "25P03"
# How often a timed-out transaction is retried. More stalls than this point to our own code.
MAX_STALLS = 3
# PostgreSQL's class of "too large" or "too complex", and SQLite's general error. Trying again cannot help.
OWN_FAULTS = ("54", "SQLITE_ERROR")

_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()
_tasks: set[asyncio.Task[Any]] = set()
_thread = threading.local()
# SQLite has one writer, and a second thread would only sleep on its lock.
_THREADS = 1 if connection.vendor == "sqlite" else 4
_executor = FairExecutor(_THREADS, "db")
# The user whose run the present task drives.
working_for: contextvars.ContextVar[int | None] = contextvars.ContextVar("working_for", default=None)


def adopt(loop: asyncio.AbstractEventLoop) -> None:
    global _loop
    _loop = loop


def the_loop() -> asyncio.AbstractEventLoop:
    """The server's or worker's loop. A short command gets one on a thread of its own."""
    global _loop
    with _starting:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="loop", daemon=True).start()
        return _loop


def submit(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Run a coroutine on the loop, from any thread."""
    return asyncio.run_coroutine_threadsafe(coroutine, the_loop())


def spawn(coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that nobody awaits, from the loop. It is kept alive, and its failure is logged."""
    # It may outlive the run that started it, so it takes on nothing of that run's context.
    task = asyncio.get_running_loop().create_task(coroutine, context=contextvars.Context())
    _tasks.add(task)
    task.add_done_callback(_forget)
    return task


def _forget(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled() and task.exception():
        logger.error("A background task failed", exc_info=task.exception())


def _code_of(error: BaseException | None) -> str:
    while error is not None:
        if code := database_code(error):
            return code
        error = error.__cause__ or error.__context__
    return ""


def is_outage(error: BaseException) -> bool:
    if isinstance(error, OperationalError | InterfaceError):
        return not _code_of(error).startswith(OWN_FAULTS)
    return _code_of(error) == IDLE_IN_TRANSACTION


def with_connection(function: Callable[[], T]) -> T:
    if time.monotonic() - getattr(_thread, "used_at", 0) > RESTED_SECONDS:
        close_old_connections()
    _thread.used_at = 0
    try:
        result = function()
    except InternalError as error:
        # PostgreSQL closed the connection of a stalled transaction, which is as good as an outage.
        if _code_of(error) == IDLE_IN_TRANSACTION:
            raise OperationalError(*error.args) from error
        raise
    # After an error this is skipped, so the next call checks the connection.
    _thread.used_at = time.monotonic()
    return result


async def db(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run ORM work off the loop."""
    return await db_for(working_for.get(), partial(function, *args, **kwargs))


async def db_for(user_id: int | None, function: Callable[[], T]) -> T:
    """Limit each user's share of the database threads, so that one user's backlog cannot starve the others."""
    work = partial(contextvars.copy_context().run, with_connection, function)
    return await asyncio.wrap_future(_executor.submit(user_id, work))


async def patient_db(function: Callable[..., T], *args: Any) -> T:
    """Like `db`, but retried through a database outage. The work must be safe to repeat."""
    deadline, stalls = time.monotonic() + DATABASE_PATIENCE_SECONDS, 0
    while True:
        try:
            return await db(function, *args)
        except (OperationalError, InterfaceError) as error:
            stalls += _code_of(error) == IDLE_IN_TRANSACTION
            if stalls == MAX_STALLS or not is_outage(error):
                raise DatabaseError(f"The database is there, and refused this work: {error}") from error
            if time.monotonic() > deadline:
                raise
            logger.warning("Waiting for the database: %s", error)
            await asyncio.sleep(0.5)
