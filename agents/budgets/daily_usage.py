"""Model calls, added up by day in the background. A report reads those sums, and only the steps since."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from datetime import date, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Max
from django.utils import timezone

from agents.budgets import ledger
from agents.budgets.ledger import Line
from agents.budgets.models import DailyUsage, PastUsage
from agents.budgets.prices import cost_of_call
from agents.providers.endpoint import Endpoint
from agents.providers.events import Usage
from agents.runs.models import Run, Step
from primer_site.core.db import locks

# Longer than any transaction, so that no step with a lower id is still to be committed.
SETTLED_AFTER = timedelta(seconds=60)
BATCH = 5_000
ADD_SECONDS = 10
# In place of the user and the agent.
EMBEDDINGS = "(search)"


def lines_between(first: date, end: date, username: str = "", by_end_user: bool = False) -> list[Line]:
    """As the ledger's, with embeddings too."""
    span = {"ended_at__gte": ledger.midnight(first), "ended_at__lt": ledger.midnight(end)}
    days = {"day__gte": first, "day__lt": end} | ({"user": username} if username else {})
    steps = Step.objects.filter(**span | ({"run__user__username": username} if username else {}))
    runs = Run.objects.filter(**span | ({"user__username": username} if username else {}))
    gone = ledger.stored_lines(PastUsage.objects.filter(**days, failures__gt=0), by_end_user)
    through, before, lines = _last_step_added(), None, []
    # Read again if steps were added meanwhile, since those would count twice.
    while through != before:
        lines = [
            *ledger.stored_lines(DailyUsage.objects.filter(**days), by_end_user),
            *ledger.model_calls(steps.filter(id__gt=through)),
        ]
        before, through = through, _last_step_added()
    return [
        *lines,
        *ledger.failures(runs),
        *(Line(**{name: getattr(each, name) for name in (*ledger.KEY, "failures")}) for each in gone),
    ]


def add_settled_steps() -> bool:
    """Whether there were any."""
    if not _settled_after(_last_step_added()):
        return False
    with transaction.atomic():
        locks.take(ledger.DAILY_LOCK)
        if last := _settled_after(through := _last_step_added()):
            _add(ledger.model_calls(Step.objects.filter(id__gt=through, id__lte=last)), last)
    return True


def keep_steps_of_deleted(instance: Run, **signal: Any) -> None:
    if instance.version_id:
        locks.take(ledger.DAILY_LOCK)
        _add(ledger.model_calls(Step.objects.filter(run=instance, id__gt=_last_step_added())))


@transaction.atomic
def count_embeddings(endpoint: Endpoint, usage: Usage) -> None:
    locks.take(ledger.DAILY_LOCK)
    now, (cost, _) = timezone.now(), cost_of_call(endpoint, usage)
    line = Line(now.date(), EMBEDDINGS, [EMBEDDINGS], endpoint.provider_id, endpoint.model, cost=cost, ended_at=now)
    _add([replace(line, calls=1, estimated_calls=int(usage.estimated), input_tokens=usage.input_tokens)])


def follow_restored_ids() -> None:
    """After a restore, ids go on from the newest step that is left."""
    newest = Step.objects.aggregate(last=Max("id", default=0))["last"]
    DailyUsage.objects.filter(through_step__gt=newest).update(through_step=newest)


def _last_step_added() -> int:
    return DailyUsage.objects.aggregate(last=Max("through_step", default=0))["last"]


def _settled_after(through: int) -> int:
    """The id up to which the next batch goes, or 0."""
    edge, steps = timezone.now() - SETTLED_AFTER, Step.objects.filter(id__gt=through).order_by("id")
    return max(
        (step_id for step_id, ended_at in steps.values_list("id", "ended_at")[:BATCH] if ended_at < edge), default=0
    )


def _add(lines: Iterable[Line], through: int = 0) -> None:
    for line in lines:
        key = {name: getattr(line, name) for name in ledger.KEY}
        sums = {name: F(name) + value for name in ledger.SUMS if (value := getattr(line, name)) is not None}
        same = DailyUsage.objects.filter(**key, cost__isnull=line.cost is None).values("id")[:1]
        changes = sums | {"ended_at": line.ended_at} | ({"through_step": through} if through else {})
        if not DailyUsage.objects.filter(id__in=same).update(**changes):
            DailyUsage.objects.create(**asdict(line), through_step=through)
