"""Jobs: short work that must happen on a worker. One may run again after a crash, so it must be safe to repeat."""

import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import wait
from datetime import timedelta
from typing import Any, TypeVar

from celery import shared_task
from django.db.models import F
from django.utils import timezone

from primer_site.core.ids import new_id
from primer_site.core.models import Job, User
from primer_site.core.runtime import news, worker
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.failure_isolation import sweep_rows
from primer_site.core.runtime.task_queue import enqueue
from primer_site.core.text import storable

Handler = TypeVar("Handler", bound=Callable[[Any], Awaitable[Any]])
logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 3
KEPT_FOR = timedelta(days=1)

_handlers: dict[str, Callable[[Any], Awaitable[Any]]] = {}
_in_hand: list[str] = []


class JobError(Exception):
    """Fails the job, with text that a person may read."""


def job(kind: str) -> Callable[[Handler], Handler]:
    """Register an async function that takes the payload and returns JSON."""

    def register(handler: Handler) -> Handler:
        _handlers[kind] = handler
        return handler

    return register


def start_job(kind: str, payload: Any, user: User | None = None) -> Job:
    row = Job.objects.create(id=new_id("job", 20), kind=kind, payload=payload, user=user)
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
    _in_hand.append(job_id)
    try:
        await _perform(job_id)
    finally:
        _in_hand.remove(job_id)


async def _perform(job_id: str) -> None:
    row = await db(claim, job_id)
    if row is None:
        return
    try:
        result = storable(await _handlers[row.kind](row.payload))
    except JobError as error:
        await db(finish, row, Job.Status.FAILED, error=storable(str(error)))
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


def finish(row: Job, status: str, result: Any = None, error: str = "") -> None:
    ours = Job.objects.filter(id=row.id, attempt=row.attempt, status=Job.Status.RUNNING)
    # The payload may hold a secret that was never saved anywhere else.
    ours.update(status=status, result=result, error=error, payload={})
    news.publish(row.id, {"type": "job"})


def _is_abandoned(row: Job) -> bool:
    if row.worker == worker.id:
        # The database was away when it ended.
        return row.id not in _in_hand
    return worker.may_judge_others() and not worker.live_workers().filter(id=row.worker).exists()


def _recover(row: Job) -> None:
    if row.status == Job.Status.QUEUED:
        if worker.room():
            worker.take_on(perform(row.id))
    elif _is_abandoned(row):
        if row.attempt >= MOST_ATTEMPTS:
            finish(row, Job.Status.FAILED, error=f"It lost its worker {MOST_ATTEMPTS} times.")
        else:
            running = Job.objects.filter(id=row.id, attempt=row.attempt, status=Job.Status.RUNNING)
            running.update(status=Job.Status.QUEUED)


def recover_jobs() -> None:
    now = timezone.now()
    unfinished = Job.objects.filter(status__in=[Job.Status.QUEUED, Job.Status.RUNNING]).defer("payload")
    sweep_rows(unfinished.filter(created_at__lt=now - worker.TASK_LOST_AFTER).order_by("created_at"), _recover, 100)
    if now.second == 0:
        Job.objects.filter(created_at__lt=now - KEPT_FOR).delete()
