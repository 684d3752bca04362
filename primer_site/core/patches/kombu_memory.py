"""Celery's `memory://` transport, woken by each message. The stock one polls, which costs latency or idle CPU."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

arrived = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        super()._put(queue, message, **kwargs)
        arrived.set()


class Transport(memory.Transport):
    Channel = Channel
    cycle: Any

    def drain_events(self, connection: Any, timeout: float | None = None, **kwargs: Any) -> None:
        arrived.clear()
        try:
            self.cycle.get(self._deliver, timeout=timeout)
        except Empty:
            if not arrived.wait(timeout):
                raise TimeoutError from None
