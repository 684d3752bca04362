"""Computing whose size a user or a model chooses, such as checking a schema or evaluating rules.

It has a limit of processor time, and it must not hold a write transaction open. Nearly all of it takes microseconds, so
it is first tried in place. If that takes more than a moment, the transaction is rolled back, the work is done outside
it, and the transaction is made again with the results at hand. Results are filed under their inputs, so one whose
inputs have changed meanwhile is not used.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, Generic, ParamSpec, TypeVar

from primer_site.core.runtime.event_loop import working_for

P = ParamSpec("P")
T = TypeVar("T")

IN_TRANSACTION_SECONDS = 0.02
LIMIT_SECONDS = 3
# Each task gets this much even after slow ones have used up the limit, so that ordinary ones still pass.
LEAST_SECONDS = 0.01
YIELD_EVERY_SECONDS = 0.0005

_threads = ThreadPoolExecutor(4, thread_name_prefix="bounded")
_turn_of_user: defaultdict[int | None, asyncio.Lock] = defaultdict(asyncio.Lock)


class OutOfTime(Exception):
    pass


@dataclass
class _Clock:
    ends_at: float
    yields_at: float = 0


_clock: ContextVar[_Clock | None] = ContextVar("clock", default=None)


@contextmanager
def time_limit(seconds: float = LIMIT_SECONDS) -> Iterator[None]:
    """Counts this thread's processor time, so that a busy machine refuses nothing."""
    now = time.thread_time()
    token = _clock.set(_Clock(now + seconds, now + YIELD_EVERY_SECONDS))
    try:
        yield
    finally:
        _clock.reset(token)


def seconds_left(needed: float = 0) -> float:
    """Bounded work calls this between its steps, with the cost of a step that cannot be interrupted."""
    if (clock := _clock.get()) is None:
        return LIMIT_SECONDS
    now = time.thread_time()
    if now + needed >= clock.ends_at:
        raise OutOfTime
    if now > clock.yields_at:
        # Python would otherwise keep each other thread waiting for 5 ms, after every read and write.
        time.sleep(0)
        clock.yields_at = now + YIELD_EVERY_SECONDS
    return clock.ends_at - now


@dataclass(frozen=True)
class Task(Generic[T]):
    # It reads no row and changes nothing.
    work: Callable[[], T]
    # Returns the cache key of these inputs. It is called only once some work has proved slow.
    key: Callable[[], Hashable]

    def outcome(self, seconds: float) -> tuple[T | Exception, float]:
        began = time.thread_time()
        try:
            with time_limit(seconds):
                return self.work(), time.thread_time() - began
        except Exception as error:
            return error, time.thread_time() - began


class _Deferred(BaseException):
    """Unwinds the transaction. It is no Exception, so that nothing on the way takes it for a failure."""


class Results:
    """The results cached for one piece of work, such as a step, across retries of its transaction."""

    def __init__(self) -> None:
        self.outcomes: dict[Hashable, Any] = {}
        self.waiting: list[Task[Any]] = []
        self.seconds: float = LIMIT_SECONDS
        self.seconds_in_transaction = 0.0

    def try_transaction(self, transact: Callable[[], T]) -> T | None:
        """None if it was rolled back, in which case tasks are `waiting`."""
        self.waiting, self.seconds_in_transaction = [], IN_TRANSACTION_SECONDS
        token = _results.set(self)
        try:
            return transact()
        except _Deferred:
            return None
        finally:
            _results.reset(token)

    def compute_waiting(self) -> None:
        for task in self.waiting:
            self.outcomes[task.key()], spent = task.outcome(max(self.seconds, LEAST_SECONDS))
            self.seconds -= spent

    async def compute_waiting_in_thread(self) -> None:
        """One user's slow work takes one thread at most."""
        async with _turn_of_user[working_for.get()]:
            await asyncio.get_running_loop().run_in_executor(_threads, self.compute_waiting)

    def recall_or_try(self, task: Task[T]) -> T | Exception:
        key = task.key() if self.outcomes else None
        if key in self.outcomes:
            return self.outcomes[key]
        outcome, spent = task.outcome(self.seconds_in_transaction)
        self.seconds_in_transaction -= spent
        if isinstance(outcome, OutOfTime):
            self.waiting.append(task)
        elif key is not None:
            self.outcomes[key] = outcome
        return outcome


_results: ContextVar[Results | None] = ContextVar("results", default=None)


def compute_all(tasks: Sequence[Task[T]]) -> list[T | Exception]:
    """Each task's value, or what it raised: OutOfTime if they passed the limit between them."""
    if (results := _results.get()) is None:
        return [task.outcome(LIMIT_SECONDS / len(tasks))[0] for task in tasks]
    outcomes = [results.recall_or_try(task) for task in tasks]
    if results.waiting:
        raise _Deferred
    return outcomes


def compute(work: Callable[[], T], key: Callable[[], Hashable]) -> T:
    (outcome,) = compute_all([Task(work, key)])
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def computing_outside(transact: Callable[P, T]) -> Callable[P, T]:
    """For a function that opens a write transaction and calls `compute` in it. It may be run several times."""

    @wraps(transact)
    def until_done(*args: P.args, **kwargs: P.kwargs) -> Any:
        results = Results()
        while True:
            value = results.try_transaction(partial(transact, *args, **kwargs))
            if not results.waiting:
                return value
            results.compute_waiting()

    return until_done
