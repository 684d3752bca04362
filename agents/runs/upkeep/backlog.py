"""How much work there is, and how long it has waited."""

from dataclasses import dataclass

from django.db.models import Count, Min
from django.utils import timezone

from agents.runs.models import LIVE, InboxItem, Run, RunStatus
from primer_site.core.models import Job, Worker
from primer_site.core.runtime import worker


@dataclass(frozen=True)
class WorkerLoad:
    worker: Worker
    is_live: bool
    runs: int


@dataclass(frozen=True)
class Load:
    runs: dict[str, int]
    queue_age_seconds: float
    queued_jobs: int
    open_items: int
    workers: list[WorkerLoad]

    @property
    def live_workers(self) -> list[Worker]:
        return [each.worker for each in self.workers if each.is_live]


def present_load() -> Load:
    oldest = Run.objects.filter(status=RunStatus.QUEUED).aggregate(at=Min("queued_at"))["at"]
    running = dict(Run.objects.filter(status=RunStatus.RUNNING).values_list("worker").annotate(runs=Count("*")))
    live = set(worker.live_workers().values_list("id", flat=True))
    return Load(
        runs=_runs_by_status(),
        queue_age_seconds=max((timezone.now() - oldest).total_seconds(), 0) if oldest else 0,
        queued_jobs=Job.objects.filter(status=Job.Status.QUEUED).count(),
        open_items=InboxItem.objects.open().count(),
        workers=[
            WorkerLoad(each, each.id in live, running.get(each.id, 0))
            for each in Worker.objects.order_by("-started_at")
        ],
    )


def _runs_by_status() -> dict[str, int]:
    counts = dict.fromkeys(RunStatus.values, 0) | dict(Run.objects.values_list("status").annotate(runs=Count("*")))
    with_open_items = Run.objects.filter(status__in=LIVE, open_items__gt=0)
    for status, parked in with_open_items.values_list("status").annotate(runs=Count("*")):
        counts[status] = max(counts[status] - parked, 0)
        counts[RunStatus.PARKED] += parked
    return counts
