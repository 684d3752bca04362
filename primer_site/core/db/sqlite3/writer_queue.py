import threading
from collections import deque
from collections.abc import Hashable
from contextvars import ContextVar

# The HTTP client that this thread writes for. One client's requests share one place in the queue.
client: ContextVar[Hashable] = ContextVar("client", default=None)


class WriterQueue:
    """A fair lock: round-robin between the groups that wait, and first come, first served within a group."""

    def __init__(self) -> None:
        self.guard = threading.Lock()
        self.is_taken = False
        self.waiting: dict[Hashable, deque[threading.Event]] = {}

    def acquire(self, group: Hashable, seconds: float) -> bool:
        with self.guard:
            if not self.is_taken:
                self.is_taken = True
                return True
            self.waiting.setdefault(group, deque()).append(turn := threading.Event())
        turn.wait(seconds)
        with self.guard:
            if not turn.is_set():
                self.waiting[group].remove(turn)
                if not self.waiting[group]:
                    del self.waiting[group]
            return turn.is_set()

    def release(self) -> None:
        with self.guard:
            if not self.waiting:
                self.is_taken = False
                return
            group = next(iter(self.waiting))
            queue = self.waiting.pop(group)
            queue.popleft().set()
            if queue:
                self.waiting[group] = queue
