"""The meters that a run draws on, and keeping them up to date."""

from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from agents.budgets import known, ledger, locking
from agents.budgets.models import Budget, Meter, Scope
from agents.budgets.prices import PriceList, band_of
from agents.runs.models import Run
from agents.runs.moves import Reply
from agents.runs.tree import Tree


def meters_of(tree: Tree, run: Run) -> Iterator[Meter]:
    """One by one and always in the same order, so that two workers cannot each lock a row that the other needs."""
    for budget in known.budgets():
        if budget.user_id in (None, run.user_id) and budget.agent_id in (None, *run.chain):
            if budget.scope == Scope.TREE:
                root = tree.get(Run, run.root_id)
                yield _meter(budget, root.id, root.created_at.date(), root)
            else:
                starts, _ = budget.period_around(timezone.now().date())
                yield from (_meter(budget, subject, starts) for subject in _subjects(budget, run))


def charge(tree: Tree, run: Run, reply: Reply) -> None:
    meters = meters_of(tree, run)
    if (first := next(meters, None)) is None:
        return
    endpoint, usage = reply.ask.endpoint, reply.answer.usage
    rate = PriceList().rate(endpoint.provider_id, endpoint.model, band_of(usage.input_tokens))
    # Not a list: each meter is charged before the next is fetched, which keeps their locks in order.
    for meter in chain([first], meters):
        Meter.objects.filter(pk=meter.pk).update(
            tokens=F("tokens") + usage.input_tokens + usage.output_tokens,
            cost=F("cost") + (rate.cost(usage.input_tokens, usage.output_tokens) if rate else 0.0),
            unpriced_calls=F("unpriced_calls") + int(rate is None),
        )


def current_meters(budget: Budget) -> QuerySet[Meter]:
    if budget.scope == Scope.TREE:
        return budget.meters.order_by("-id")
    return budget.meters.filter(starts=budget.period_around(timezone.now().date())[0]).order_by("-tokens", "id")


def up_to_date(meters: Iterable[Meter]) -> list[Meter]:
    return [_counted(meter) for meter in meters]


def _counted(meter: Meter) -> Meter:
    return meter if meter.counted else _recounted(meter)


@transaction.atomic
def _recounted(stale: Meter) -> Meter:
    locking.for_one_tree()
    # Locked, so that no other worker's charge falls between the sum and its write.
    meter = stale.budget.meters.select_for_update().filter(pk=stale.pk).first()
    if meter and not meter.counted:
        total = ledger.total_of(_lines(meter), PriceList())
        meter.tokens, meter.cost, meter.unpriced_calls = total.tokens, total.known_cost, total.unpriced_calls
        meter.counted = True
        meter.save()
    return meter or stale


def _subjects(budget: Budget, run: Run) -> list[str]:
    if budget.scope == Scope.USER:
        return [run.user.username]
    return [budget.agent_id] if budget.agent_id else sorted(set(run.chain))


def _meter(budget: Budget, subject: str, starts: date, root: Run | None = None) -> Meter:
    meter, _ = budget.meters.get_or_create(subject=subject, starts=starts, defaults={"root": root})
    return _counted(meter)


def _lines(meter: Meter) -> Iterator[ledger.Line]:
    budget = meter.budget
    if budget.scope == Scope.TREE:
        lines = ledger.lines_of_tree(meter.subject)
    else:
        username = meter.subject if budget.scope == Scope.USER else budget.user.username if budget.user else ""
        lines = ledger.lines_between(*budget.period_around(meter.starts), username)
    agent = meter.subject if budget.scope == Scope.AGENT else budget.agent_id
    return (line for line in lines if agent is None or agent in line.chain)
