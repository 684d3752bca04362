import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass
class Backlog:
    seconds_used: float
    jobs: deque[tuple[Callable[[], Any], Future[Any]]] = field(default_factory=deque)


class FairExecutor:
    """A thread pool in which a free thread serves whichever waiting owner has used the least time."""

    def __init__(self, threads: int, name: str) -> None:
        self.pool = ThreadPoolExecutor(threads, thread_name_prefix=name)
        self.guard = threading.Lock()
        self.backlogs: dict[Hashable, Backlog] = {}
        # The least time used by any waiting owner. A newcomer starts from it, so idling earns no credit.
        self.fair_share = 0.0

    def submit(self, owner: Hashable, job: Callable[[], T]) -> Future[T]:
        result: Future[T] = Future()
        with self.guard:
            self.backlogs.setdefault(owner, Backlog(self.fair_share)).jobs.append((job, result))
        self.pool.submit(self._run_next)
        return result

    def _run_next(self) -> None:
        with self.guard:
            owner, backlog = min(self.backlogs.items(), key=lambda entry: entry[1].seconds_used)
            self.fair_share = max(self.fair_share, backlog.seconds_used)
            job, result = backlog.jobs.popleft()
            if not backlog.jobs:
                del self.backlogs[owner]
        if not result.set_running_or_notify_cancel():
            return
        began = time.monotonic()
        try:
            result.set_result(job())
        except BaseException as error:
            result.set_exception(error)
        with self.guard:
            seconds = time.monotonic() - began
            backlog.seconds_used += seconds
            self.fair_share += seconds / (len(self.backlogs) + 1)
