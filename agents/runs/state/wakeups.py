"""Queueing, waking and stopping runs on workers. If a signal is lost, the sweep makes up for it."""

from celery import signature
from django.utils import timezone

from agents.runs.models import Run, RunStatus
from primer_site.core.runtime import news
from primer_site.core.runtime.task_queue import enqueue

DRIVE_TASK = "drive_run"


def queue(run: Run) -> None:
    run.status, run.worker, run.queued_at = RunStatus.QUEUED, "", timezone.now()
    enqueue(signature(DRIVE_TASK), run.id)


def wake(run: Run) -> None:
    """Something that the run waited for has happened."""
    if run.status == RunStatus.WAITING:
        queue(run)
    elif run.status == RunStatus.RUNNING:
        news.publish(run.worker, {"type": "nudge", "run": run.id})


def revoke(run: Run) -> None:
    """Have the run's worker drop what it is doing."""
    if run.status == RunStatus.RUNNING:
        news.publish(run.worker, {"type": "revoke", "run": run.id, "attempt": run.attempt})
