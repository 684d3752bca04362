"""This process as a worker: its heartbeat, its periodic sweeps, and the runs and jobs that it holds."""

import asyncio
import logging
import os
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.db.models import QuerySet
from django.db.models.functions import Now

from primer_site.core.models import Worker
from primer_site.core.registry import Registry
from primer_site.core.runtime import metrics, news, presence
from primer_site.core.runtime.event_loop import db, submit, with_connection

logger = logging.getLogger(__name__)

BEAT_SECONDS = 1
DEAD_AFTER = timedelta(seconds=5)
# For a worker whose connection has gone too. A live one notices that within WATCH_SECONDS, and connects again.
DISCONNECTED_AFTER = timedelta(seconds=1.5)
WATCH_SECONDS = 0.25
# A queued row that nobody has taken by now has probably lost its task.
TASK_LOST_AFTER = timedelta(seconds=2)

id = news.address
# Run once a second on every worker, on a thread with a database connection.
sweeps: Registry[Callable[[], None]] = Registry()
# Sweeps that are also run at once when another worker is found dead.
on_worker_lost: Registry[Callable[[], None]] = Registry()
# Awaited at shutdown: `on_drain` to finish runs and jobs, then `on_stop` to close what they used.
on_drain: Registry[Callable[[], Awaitable[None]]] = Registry()
on_stop: Registry[Callable[[], Awaitable[None]]] = Registry()

draining = threading.Event()
_stopped = threading.Event()
_in_hand: set[Future[None]] = set()
_last_beat = _steady_from = _connected_steadily_from = 0.0


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(heartbeat_at__gte=Now() - DEAD_AFTER)


def may_judge_others() -> bool:
    """Whether we may call other workers dead. Not just after an outage, in which no heartbeat could be written."""
    now = time.monotonic()
    return now >= _steady_from and now - _last_beat < DEAD_AFTER.total_seconds() / 2


def room() -> int:
    return 0 if draining.is_set() else max(settings.PRIMER_WORKER_CAPACITY - len(_in_hand), 0)


def idle() -> bool:
    return not _in_hand


def take_on(work: Coroutine[Any, Any, None]) -> Future[None]:
    """Start a run or a job on the loop, from any thread."""

    async def unless_draining() -> None:
        try:
            if not draining.is_set():
                await work
        except Exception:
            logger.exception("A run or job was left for the sweep")
        finally:
            work.close()

    future = submit(unless_draining())
    _in_hand.add(future)
    future.add_done_callback(_in_hand.discard)
    return future


def beat() -> None:
    global _last_beat, _steady_from
    _stay_present()
    if not Worker.objects.filter(id=id).update(heartbeat_at=Now(), readings=metrics.readings()):
        Worker.objects.filter(heartbeat_at__lt=Now() - timedelta(hours=1)).delete()
        Worker.objects.create(id=id, host=socket.gethostname(), pid=os.getpid(), heartbeat_at=Now())
    now = time.monotonic()
    if _last_beat and now - _last_beat > DEAD_AFTER.total_seconds() / 2:
        _steady_from = now + 3 * BEAT_SECONDS
    _last_beat = now


def _stay_present() -> None:
    global _connected_steadily_from
    if presence.hold(id):
        _connected_steadily_from = time.monotonic() + DEAD_AFTER.total_seconds()


def _beat_if_due() -> None:
    if time.monotonic() - _last_beat >= BEAT_SECONDS:
        beat()


def _watch_others() -> None:
    """Backdate the heartbeat of each worker whose connection has gone, so that it counts as dead at once."""
    _stay_present()
    if connection.vendor != "postgresql" or time.monotonic() < _connected_steadily_from or draining.is_set():
        return
    late = live_workers().filter(heartbeat_at__lt=Now() - DISCONNECTED_AFTER)
    suspects = list(late.values_list("id", flat=True))
    if suspects and late.filter(id__in=presence.gone(suspects, id)).update(heartbeat_at=Now() - DEAD_AFTER):
        for sweep in on_worker_lost:
            take_on(db(sweep))


def _keep_beating(first: Future[None]) -> None:
    try:
        first.set_result(with_connection(beat))
    except Exception as error:
        first.set_exception(error)
    else:
        repeat([_beat_if_due, _watch_others], _stopped, WATCH_SECONDS)


def repeat(chores: Iterable[Callable[[], None]], until: threading.Event, seconds: float = BEAT_SECONDS) -> None:
    while not until.wait(seconds):
        for chore in chores:
            try:
                with_connection(chore)
            except (DatabaseError, InterfaceError) as error:
                logger.warning("%s could not use the database: %s", chore.__name__, error)
            except Exception:
                logger.exception("%s failed", chore.__name__)
    connection.close()


async def start() -> None:
    await news.start()
    # Threads of their own, so that neither a busy loop nor a slow sweep makes this worker look dead.
    first_beat: Future[None] = Future()
    threading.Thread(target=_keep_beating, args=[first_beat], name="heartbeat", daemon=True).start()
    await asyncio.wrap_future(first_beat)
    threading.Thread(target=repeat, args=(sweeps, draining), name="sweep", daemon=True).start()


async def stop() -> None:
    draining.set()
    await asyncio.gather(*(drain() for drain in on_drain), return_exceptions=True)
    for future in list(_in_hand):
        future.cancel()
    await asyncio.gather(*(close() for close in on_stop), return_exceptions=True)
    _stopped.set()
    await db(lambda: Worker.objects.filter(id=id).delete())
    # Lets the last news leave.
    await asyncio.sleep(0.05)
