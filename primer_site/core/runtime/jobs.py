"""Jobs: work other than a run that must happen on a worker.

One may run again after a crash, so it must be safe to repeat, or say that it is not.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import wait
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from celery import shared_task
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from primer_site.core import audit
from primer_site.core.errors import Conflict
from primer_site.core.ids import new_id
from primer_site.core.models import Job, User
from primer_site.core.registry import Registry
from primer_site.core.runtime import news, worker
from primer_site.core.runtime.event_loop import db, the_loop
from primer_site.core.runtime.failure_isolation import sweep_rows
from primer_site.core.runtime.task_queue import enqueue
from primer_site.core.text import storable

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
KEPT_FOR = timedelta(days=1)
CANCELLED = "job_cancelled"
UNFINISHED = (Job.Status.QUEUED, Job.Status.RUNNING)


@dataclass(frozen=True)
class JobKind:
    name: str
    # Takes the payload, and returns JSON.
    perform: Callable[[Any], Awaitable[Any]]
    # Takes the payload, in the transaction that cancels the job.
    on_cancel: Callable[[Any], None] = lambda payload: None
    # 1 for work that must not be done again after a crash.
    most_attempts: int = MAX_ATTEMPTS


kinds: Registry[JobKind] = Registry()
_in_hand: dict[asyncio.Task[Any], str] = {}
_current: ContextVar[Job | None] = ContextVar("job", default=None)


class JobError(Exception):
    """Fails the job, with text that a person may read, and any result that it has all the same."""

    def __init__(self, text: str, result: Any = None) -> None:
        super().__init__(text)
        self.result = result


def register(*job_kinds: JobKind) -> None:
    for kind in job_kinds:
        kinds.add(kind, key=kind.name)


async def report(progress: str, done: int = 0, total: int = 0, *, can_cancel: bool = True) -> None:
    """Say what the job is doing. It stops here if it was cancelled. Outside a job, this does nothing."""
    if row := _current.get():
        fields = {"progress": storable(progress)[:300], "done": done, "total": total, "can_cancel": can_cancel}
        if not await db(lambda: _still_ours(row).update(**fields)):
            raise asyncio.CancelledError


@transaction.atomic
def cancel_job(job_id: str, actor: User) -> None:
    row = Job.objects.select_for_update().get(id=job_id)
    if row.finished:
        raise Conflict(f"The job has already ended: it is {row.status}.", "job_ended")
    if not row.can_cancel:
        raise Conflict(f"The job cannot be stopped at this step: {row.progress}.", "cannot_cancel")
    error = f"It was cancelled by {actor.username}."
    Job.objects.filter(id=job_id).update(status=Job.Status.CANCELLED, error=error, payload={})
    kinds[row.kind].on_cancel(row.payload)
    audit.record(actor, "cancel", "job", job_id)
    news.publish(job_id, {"type": "job"})
    if row.worker:
        news.publish(row.worker, {"type": CANCELLED, "job": job_id})


def on_cancelled(event: news.Event) -> None:
    for task, job_id in list(_in_hand.items()):
        if job_id == event["job"]:
            task.cancel()


def start_job(kind: str, payload: Any, user: User | None = None, title: str = "") -> Job:
    row = Job.objects.create(id=new_id("job", 20), kind=kind, payload=payload, user=user, title=title[:300])
    enqueue(run_job, row.id)
    return row


async def finished_job(job_id: str, seconds: float) -> Job:
    """The job once it has finished, or as it stands when time is up."""
    return await news.wait_until(
        lambda: db(Job.objects.get, id=job_id), lambda row: row.finished, job_id, seconds, "job"
    )


@shared_task(name="run_job")
def run_job(job_id: str) -> None:
    wait([worker.take_on(perform(job_id))])


async def perform(job_id: str) -> None:
    task = asyncio.current_task()
    assert task
    _in_hand[task] = job_id
    try:
        await _perform(job_id)
    finally:
        del _in_hand[task]


async def _perform(job_id: str) -> None:
    row = await db(claim, job_id)
    if row is None:
        return
    _current.set(row)
    try:
        result = storable(await kinds[row.kind].perform(row.payload))
    except JobError as error:
        await db(finish, row, Job.Status.FAILED, storable(error.result), storable(str(error)))
    except Exception:
        logger.exception("The job %s failed", row)
        await db(finish, row, Job.Status.FAILED, error="It failed unexpectedly. The worker's log has the cause.")
    else:
        await db(finish, row, Job.Status.SUCCEEDED, result=result)


def claim(job_id: str) -> Job | None:
    queued = Job.objects.filter(id=job_id, status=Job.Status.QUEUED)
    if queued.update(status=Job.Status.RUNNING, worker=worker.id, attempt=F("attempt") + 1):
        return Job.objects.get(id=job_id)
    return None


def _still_ours(row: Job) -> QuerySet[Job]:
    return Job.objects.filter(id=row.id, attempt=row.attempt, status=Job.Status.RUNNING)


def finish(row: Job, status: str, result: Any = None, error: str = "") -> None:
    # The payload may hold a secret that was never saved anywhere else.
    _still_ours(row).update(status=status, result=result, error=error, payload={})
    news.publish(row.id, {"type": "job"})


def _is_abandoned(row: Job) -> bool:
    if row.worker == worker.id:
        # It is ours but no longer running here, so the database was down when it ended.
        return row.id not in _in_hand.copy().values()
    return worker.may_judge_others() and not worker.live_workers().filter(id=row.worker).exists()


def _recover(row: Job) -> None:
    if row.status == Job.Status.QUEUED:
        if worker.room():
            worker.take_on(perform(row.id))
    elif _is_abandoned(row):
        if row.attempt >= kinds[row.kind].most_attempts:
            times = f"{row.attempt} times" if row.attempt > 1 else "while it ran, and may have had effects"
            finish(row, Job.Status.FAILED, error=f"It lost its worker {times}.")
        else:
            _still_ours(row).update(status=Job.Status.QUEUED)


def recover_jobs() -> None:
    now = timezone.now()
    unfinished = Job.objects.filter(status__in=UNFINISHED).defer("payload")
    sweep_rows(unfinished.filter(created_at__lt=now - worker.TASK_LOST_AFTER).order_by("created_at"), _recover, 100)
    # In case the news of it was lost.
    cancelled = Job.objects.filter(id__in=list(_in_hand.copy().values()), status=Job.Status.CANCELLED)
    for job_id in cancelled.values_list("id", flat=True):
        the_loop().call_soon_threadsafe(on_cancelled, {"job": job_id})
    if now.second == 0:
        Job.objects.filter(created_at__lt=now - KEPT_FOR).delete()
