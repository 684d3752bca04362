"""Meters: the running totals of each budget that a run counts against."""

from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from agents.budgets import existence_cache, ledger, locking
from agents.budgets.models import Budget, Meter, Scope
from agents.budgets.prices import cost_of_call
from agents.models import Agent
from agents.runs.models import Run, Step
from agents.runs.state.moves import Reply
from agents.runs.state.tree import Tree
from primer_site.core.groups.models import members_of


def meters_of(tree: Tree, run: Run) -> Iterator[Meter]:
    """One by one and always in the same order, so that two workers cannot each lock a row that the other needs."""
    for budget in existence_cache.budgets():
        is_for_user = budget.user_id in (None, run.user_id) and budget.group_id in (None, *tree.owner.group_ids)
        if is_for_user and budget.agent_id in (None, *run.chain) and budget.end_user in ("", tree.home.end_user):
            if budget.scope == Scope.TREE:
                root = tree.get(Run, run.root_id)
                yield _meter(budget, root.id, root.created_at.date(), root)
            else:
                starts, _ = budget.period_around(timezone.now().date())
                yield from (_meter(budget, subject, starts) for subject in _subjects(budget, run, tree))


def charge(tree: Tree, run: Run, reply: Reply, step: Step) -> None:
    # Taken first, so that a price which is being set either applies to this step or fills it in.
    meters = meters_of(tree, run)
    first = next(meters, None)
    step.cost, step.cache_savings = cost_of_call(reply.ask.endpoint, reply.answer.usage)
    # Not a list: each meter is charged before the next is fetched, which keeps their locks in order.
    for meter in chain([first] if first else [], meters):
        Meter.objects.filter(pk=meter.pk).update(
            tokens=F("tokens") + step.input_tokens + step.output_tokens,
            cost=F("cost") + (step.cost or 0.0),
            unpriced_calls=F("unpriced_calls") + int(step.cost is None),
        )


def delete_meters_of_earlier_agent(instance: Agent, created: bool, **signal: Any) -> None:
    """A new agent takes on neither the spending nor the grants of a deleted one that had its id."""
    if created and (stale := Meter.objects.filter(budget__scope=Scope.AGENT, subject=instance.id)).exists():
        locking.for_all_trees()
        stale.delete()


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
        total = ledger.total_of(_lines(meter))
        meter.tokens, meter.cost, meter.unpriced_calls = total.tokens, total.known_cost, total.unpriced_calls
        meter.counted = True
        meter.save()
    return meter or stale


def _subjects(budget: Budget, run: Run, tree: Tree) -> list[str]:
    user = tree.owner
    if budget.scope == Scope.END_USER:
        # With the user, so that nobody can spend the share of another backend's customer by naming them.
        return [f"{user.username}/{tree.home.end_user}"] if tree.home.end_user else []
    if budget.scope == Scope.USER:
        return [user.username]
    if budget.scope == Scope.GROUP:
        return [budget.group_id] if budget.group_id else user.group_ids
    return [budget.agent_id] if budget.agent_id else sorted(set(run.chain))


def _meter(budget: Budget, subject: str, starts: date, root: Run | None = None) -> Meter:
    meter, _ = budget.meters.get_or_create(subject=subject, starts=starts, defaults={"root": root})
    return _counted(meter)


def _lines(meter: Meter) -> Iterator[ledger.Line]:
    budget = meter.budget
    agent = meter.subject if budget.scope == Scope.AGENT else budget.agent_id
    if budget.scope == Scope.TREE:
        lines = ledger.lines_of_tree(meter.subject)
    else:
        username = meter.subject if budget.scope == Scope.USER else budget.user.username if budget.user else ""
        end_user = budget.end_user
        if budget.scope == Scope.END_USER:
            username, _, end_user = meter.subject.partition("/")
        since = Agent.objects.filter(pk=agent or "").values_list("created_at", flat=True).first()
        lines = ledger.lines_between(*budget.period_around(meter.starts), username, since, end_user)
        if group := meter.subject if budget.scope == Scope.GROUP else budget.group_id:
            members = set(members_of([group]).values_list("username", flat=True))
            lines = [line for line in lines if line.user in members]
    return (line for line in lines if agent is None or agent in line.chain)
