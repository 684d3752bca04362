"""What has been used, added up from the stored steps. Each step holds what it cost when it was made."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from types import SimpleNamespace
from typing import Any

from django.db.models import BooleanField, Count, DateField, ExpressionWrapper, F, Max, Q, QuerySet, Sum, Value
from django.db.models.functions import Cast

from agents.budgets.models import DailyUsage, PastUsage, Price
from agents.budgets.prices import rate_of
from agents.runs.models import Run, RunStatus, Step
from agents.runs.models.runs import TOKEN_COUNTS
from primer_site.core.db import locks

KEY = ("day", "user", "chain", "provider", "model", "end_user")
SUMS = ("cost", "cache_savings", "calls", "estimated_calls", *TOKEN_COUNTS, "time", "failures")
DAILY_LOCK = b"daily"
# Calls with a price and calls without one never share a line.
IS_UNPRICED = ExpressionWrapper(Q(cost=None), BooleanField())


@dataclass(frozen=True)
class Line:
    day: date
    user: str
    # The agents from the root down to the one that called the model.
    chain: list[str]
    provider: str
    model: str
    end_user: str = ""
    cost: float | None = None
    cache_savings: float = 0
    calls: int = 0
    estimated_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    time: timedelta = timedelta()
    failures: int = 0
    ended_at: datetime | None = None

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
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    cache_savings: float = 0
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


def total_of(lines: Iterable[Line]) -> Total:
    total = Total()
    for line in lines:
        for name in ("calls", "estimated_calls", "cache_savings", *TOKEN_COUNTS):
            setattr(total, name, getattr(total, name) + getattr(line, name))
        total.seconds += line.time.total_seconds()
        total.failures += line.failures
        if line.cost is None:
            total.unpriced_calls += line.calls
        else:
            # Rounded far below a token's price, so that the order of adding does not show.
            total.known_cost = round(total.known_cost + line.cost, 12)
    return total


def midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


def lines_between(
    first: date, end: date, username: str = "", since: datetime | None = None, end_user: str = ""
) -> list[Line]:
    """From `first` up to but not including `end`, of one user or of all. `since` leaves out what came before it."""
    start = max(midnight(first), since or midnight(first))
    span = {"ended_at__gte": start, "ended_at__lt": midnight(end)}
    steps, runs = Step.objects.filter(**span), Run.objects.filter(**span)
    past = PastUsage.objects.filter(day__gte=start.date(), day__lt=end).exclude(ended_at__lt=start)
    if username:
        steps, runs = steps.filter(run__user__username=username), runs.filter(user__username=username)
        past = past.filter(user=username)
    if end_user:
        steps, runs = steps.filter(run__home__end_user=end_user), runs.filter(home__end_user=end_user)
        past = past.filter(end_user=end_user)
    return [*model_calls(steps), *failures(runs), *stored_lines(past, by_end_user=False)]


def stored_lines(rows: QuerySet[Any], by_end_user: bool = True) -> list[Line]:
    """There may be very many end users, so the database adds theirs up unless they are needed apart."""
    key = KEY if by_end_user else (*KEY[:-1], Value(""))
    return [Line(*row[1:]) for row in rows.values_list(IS_UNPRICED, *key).annotate(*(Sum(name) for name in SUMS))]


def lines_of_tree(root_id: str) -> list[Line]:
    return model_calls(Step.objects.filter(run__root_id=root_id))


def keep_usage_of_deleted(instance: Run, **signal: Any) -> None:
    if instance.version_id:
        lines = model_calls(Step.objects.filter(run=instance))
        if instance.status == RunStatus.FAILED:
            lines += failures(Run.objects.filter(id=instance.id))
        PastUsage.objects.bulk_create(PastUsage(**asdict(line)) for line in lines)


def price_the_unpriced(instance: Price, **signal: Any) -> None:
    """A deleted provider may have had the same id, and its calls are not this one's."""
    rate, since = rate_of(instance), instance.provider.created_at
    columns = SimpleNamespace(**{name: F(name) for name in TOKEN_COUNTS})
    priced = {"cost": rate.cost(columns), "cache_savings": rate.cache_savings(columns)}
    unpriced = {"provider": instance.provider_id, "model": instance.model, "cost": None}
    locks.take(DAILY_LOCK)
    Step.objects.filter(**unpriced, ended_at__gte=since).update(**priced)
    for kept in (PastUsage, DailyUsage):
        kept.objects.filter(**unpriced, day__gte=since.date()).exclude(ended_at__lt=since).update(**priced)


def model_calls(steps: QuerySet[Step]) -> list[Line]:
    # A cast, since SQLite would call back into Python for each row's TruncDate.
    key = Cast("ended_at", DateField()), "run__user__username", "run__chain", "provider", "model"
    groups = steps.values_list(IS_UNPRICED, "version__agent_name", *key, "run__home__end_user").annotate(
        spent=Sum("cost"),
        saved=Sum("cache_savings"),
        calls=Count("id"),
        estimated=Count("id", filter=Q(usage_estimated=True)),
        **{f"all_{name}": Sum(name) for name in TOKEN_COUNTS},
        time=Sum(F("ended_at") - F("started_at")),
        last=Max("ended_at"),
    )
    lines = ((earlier_agent, replace(Line(*row), ended_at=last)) for _, earlier_agent, *row, last in groups)
    return [replace(line, chain=[agent]) if agent else line for agent, line in lines]


def failures(runs: QuerySet[Run]) -> list[Line]:
    failed = runs.filter(status=RunStatus.FAILED, version__isnull=False)
    key = Cast("ended_at", DateField()), "user__username", "chain", "version__provider", "version__model"
    rows = failed.values_list(*key, "home__end_user").annotate(count=Count("id"))
    return [replace(Line(*row), failures=count) for *row, count in rows]
