"""What each worker does once a second, and at shutdown, so that no run is left behind."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from django.conf import settings
from django.utils import timezone

from agents.runs.calls.results import settle
from agents.runs.engine import fair_scheduling
from agents.runs.engine.lease import held
from agents.runs.engine.lifecycle import fail
from agents.runs.inbox import decisions
from agents.runs.limits import MAX_LOSSES
from agents.runs.loop import drive
from agents.runs.models import CallStatus, InboxItem, Run, RunStatus, ToolCall
from agents.runs.state import wakeups
from agents.runs.state.tree import locked
from primer_site.core.errors import Gone
from primer_site.core.runtime import worker
from primer_site.core.runtime.event_loop import db, the_loop
from primer_site.core.runtime.failure_isolation import sweep_rows

BATCH = 500
# At shutdown an answer gets this long to end. Asking again costs tokens, but never repeats a side effect.
ANSWER_GRACE_SECONDS = 3

_taken_by_sweep: dict[str, Future[None]] = {}


def take_runs_without_task() -> None:
    """Take queued runs whose Celery task was lost, or was turned away by a full worker."""
    for run_id in [run_id for run_id, future in _taken_by_sweep.items() if future.done()]:
        del _taken_by_sweep[run_id]
    overdue = Run.objects.filter(status=RunStatus.QUEUED, queued_at__lt=timezone.now() - worker.TASK_LOST_AFTER)
    overdue = overdue.exclude(user__in=fair_scheduling.crowded_out()).order_by("queued_at")
    for run_id in overdue.values_list("id", flat=True)[: min(worker.room(), BATCH)]:
        if run_id not in _taken_by_sweep:
            _taken_by_sweep[run_id] = worker.take_on(drive(run_id))


def recover_from_dead_workers() -> None:
    if worker.may_judge_others():
        running = Run.objects.filter(status=RunStatus.RUNNING)
        sweep_rows(running.exclude(worker__in=worker.live_workers().values("id")).exclude(worker=worker.id), release)


def match_leases_to_rows() -> None:
    """Compare our leases with the database, since a cancel or a commit may have gone unheard."""
    leases = dict(held)
    claimed = [lease for lease in leases.values() if lease.claimed]
    ours = dict(Run.objects.filter(status=RunStatus.RUNNING, worker=worker.id).values_list("id", "attempt"))
    for lease in claimed:
        if ours.get(lease.run_id) != lease.attempt:
            the_loop().call_soon_threadsafe(lease.revoke)
    for run_id in ours.keys() - leases.keys() - held.copy().keys():
        sweep_rows(Run.objects.filter(id=run_id, attempt=ours[run_id]), release)


def release(seen: Run, lost: bool = True) -> None:
    """Take a running run from its worker, unless it has moved on since it was seen."""
    with suppress(Gone), locked(seen.home_id) as tree:
        run = tree.get(Run, seen.id)
        if run.status != RunStatus.RUNNING or run.attempt != seen.attempt:
            return
        run.losses += lost
        if run.losses >= MAX_LOSSES:
            fail(tree, run, "worker_lost", f"The run lost its worker {MAX_LOSSES} times in a row without progress.")
        else:
            wakeups.queue(run)


def meet_deadlines() -> None:
    now = timezone.now()
    sweep_rows(InboxItem.objects.open().filter(expires_at__lte=now).select_related("run"), decisions.expire, BATCH)
    sweep_rows(ToolCall.objects.filter(wake_at__lte=now).order_by().select_related("run"), _end_sleep, BATCH)
    sweep_rows(Run.objects.filter(wake_at__lte=now), _end_wait_for_provider, BATCH)


def _end_sleep(seen: ToolCall) -> None:
    with locked(seen.run.home_id) as tree:
        call = tree.get(ToolCall, seen.id)
        if call.wake_at:
            settle(call, CallStatus.SUCCEEDED, f"Woke at {timezone.now().isoformat(timespec='seconds')}.")
            wakeups.wake(tree.get(Run, call.run_id))


def _end_wait_for_provider(seen: Run) -> None:
    with locked(seen.home_id) as tree:
        run = tree.get(Run, seen.id)
        if run.wake_at == seen.wake_at:
            run.wake_at = None
            wakeups.wake(run)


async def drain() -> None:
    """No move starts once the worker is draining. Let those under way end, then hand over what is left."""
    started = time.monotonic()

    async def until(done: Callable[[], bool], seconds: float) -> None:
        while not done() and time.monotonic() - started < seconds:  # noqa: ASYNC110  (many leases, no one event)
            await asyncio.sleep(0.05)

    await until(lambda: not held, min(ANSWER_GRACE_SECONDS, settings.PRIMER_DRAIN_SECONDS))
    for lease in list(held.values()):
        if not lease.calls:
            lease.revoke()
    await asyncio.sleep(0.05)
    await db(_hand_over)
    await until(lambda: not held, settings.PRIMER_DRAIN_SECONDS)
    for lease in list(held.values()):
        lease.revoke()
    await asyncio.sleep(0.05)
    await db(_hand_over)


def _hand_over() -> None:
    for run in Run.objects.filter(status=RunStatus.RUNNING, worker=worker.id):
        if run.id not in held:
            release(run, lost=False)
