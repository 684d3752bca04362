"""What has been used, added up from the stored steps. A turn writes nothing for it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db.models import Case, Count, DateField, F, Q, QuerySet, Sum, When
from django.db.models.functions import Cast

from agents.budgets.models import PastUsage
from agents.budgets.prices import BANDS, PriceList
from agents.runs.models import Run, RunStatus, Step

KEY = ("day", "user", "chain", "provider", "model", "band")


@dataclass(frozen=True)
class Line:
    day: date
    user: str
    # The agents from the root down to the one that called the model.
    chain: list[str]
    provider: str
    model: str
    band: int = 0
    calls: int = 0
    estimated_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    time: timedelta = timedelta()
    failures: int = 0

    @property
    def agent(self) -> str:
        return self.chain[-1]


@dataclass
class Total:
    calls: int = 0
    estimated_calls: int = 0
    unpriced_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    known_cost: float = 0
    seconds: float = 0
    failures: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> float | None:
        """None unless every call has a price."""
        return None if self.unpriced_calls else self.known_cost


def total_of(lines: Iterable[Line], prices: PriceList) -> Total:
    total = Total()
    for line in lines:
        total.calls += line.calls
        total.estimated_calls += line.estimated_calls
        total.input_tokens += line.input_tokens
        total.output_tokens += line.output_tokens
        total.seconds += line.time.total_seconds()
        total.failures += line.failures
        if rate := prices.rate(line.provider, line.model, line.band):
            total.known_cost += rate.cost(line.input_tokens, line.output_tokens)
        else:
            total.unpriced_calls += line.calls
    return total


def midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


def lines_between(first: date, end: date, username: str = "") -> list[Line]:
    """From `first` up to but not including `end`, of one user or of all."""
    span = {"ended_at__gte": midnight(first), "ended_at__lt": midnight(end)}
    steps, runs = Step.objects.filter(**span), Run.objects.filter(**span)
    past = PastUsage.objects.filter(day__gte=first, day__lt=end)
    if username:
        steps, runs = steps.filter(run__user__username=username), runs.filter(user__username=username)
        past = past.filter(user=username)
    kept = past.values_list(*KEY).annotate(*(Sum(field.name) for field in fields(Line)[len(KEY) :]))
    return [*_model_calls(steps), *_failures(runs), *(Line(*row) for row in kept)]


def lines_of_tree(root_id: str) -> list[Line]:
    return _model_calls(Step.objects.filter(run__root_id=root_id))


def keep_usage_of_deleted(instance: Run, **signal: Any) -> None:
    if instance.version_id:
        lines = _model_calls(Step.objects.filter(run=instance))
        if instance.status == RunStatus.FAILED:
            lines += _failures(Run.objects.filter(id=instance.id))
        PastUsage.objects.bulk_create(PastUsage(**asdict(line)) for line in lines)


def _model_calls(steps: QuerySet[Step]) -> list[Line]:
    band = Case(*(When(input_tokens__gt=above, then=above) for above in BANDS), default=0)
    # A cast, since SQLite would call back into Python for each row's TruncDate.
    groups = steps.values_list(
        Cast("ended_at", DateField()), "run__user__username", "run__chain", "provider", "model", band
    )
    rows = groups.annotate(
        calls=Count("id"),
        estimated=Count("id", filter=Q(usage_estimated=True)),
        given=Sum("input_tokens"),
        made=Sum("output_tokens"),
        time=Sum(F("ended_at") - F("started_at")),
    )
    return [Line(*row) for row in rows]


def _failures(runs: QuerySet[Run]) -> list[Line]:
    failed = runs.filter(status=RunStatus.FAILED, version__isnull=False)
    groups = failed.values_list(
        Cast("ended_at", DateField()), "user__username", "chain", "version__provider", "version__model"
    )
    rows = groups.annotate(count=Count("id"))
    return [
        Line(day, user, chain, provider, model, failures=count) for day, user, chain, provider, model, count in rows
    ]
