"""Parking a tree of runs at a limit, and letting it go on or stopping it.

A tree has one open budget item at most, on its root. However many of its runs wait, one decision settles them all.
"""

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import capfirst

from agents.budgets import existence_cache, grants, locking
from agents.budgets.ledger import midnight
from agents.budgets.meters import meters_of
from agents.budgets.models import Budget, Hold, Meter, Price, Scope
from agents.budgets.prices import PriceList, dollars
from agents.providers.endpoint import Endpoint
from agents.runs.engine.lifecycle import cancel
from agents.runs.models import InboxItem, ItemKind, ItemStatus, Run, RunStatus
from agents.runs.state.inbox_items import close_item, open_item, withdraw_item
from agents.runs.state.tree import Tree, locked
from agents.runs.state.wakeups import wake
from primer_site.core.runtime.failure_isolation import sweep_rows
from primer_site.core.web.numbers import exact_dollars

BATCH = 200
COUNTED_BY = ("scope", "period", "agent_id", "user_id", "group_id", "end_user")


def hold_if_spent(tree: Tree, run: Run, endpoint: Endpoint) -> bool:
    meter = _blocking_meter(tree, run, endpoint.provider_id, endpoint.model)
    if meter is None:
        return False
    if not tree.find(InboxItem, run_id=run.root_id, kind=ItemKind.BUDGET, status=ItemStatus.OPEN):
        _open_card(tree, meter, Hold(run=run, provider=endpoint.provider_id, model=endpoint.model))
    return True


def follow_decision(tree: Tree, item: InboxItem) -> None:
    if item.status == ItemStatus.APPROVED:
        hold = Hold.objects.select_related("meter__budget").get(item=item)
        assert hold.meter
        grants.grant(hold.meter, item, hold)
        _review_soon(hold.meter.holds.all())
        _release(tree, item)
    else:
        locking.for_one_tree()
        Hold.objects.filter(item=item).delete()
        root = tree.get(Run, item.run_id)
        cancel(tree, root, f"{item.decided_by} stopped the run at its budget. {item.reason}".strip())
        root.stop_reason = "budget"


def review_item(tree: Tree, item: InboxItem) -> None:
    """Recheck a budget item before its approval, which must grant only what the card showed."""
    locking.for_all_trees()
    _review(tree, Hold.objects.get(item=item))


def review_holds() -> None:
    """Let trees go on that have room again: after a grant, an edit, a new price or the end of a period."""
    sweep_rows(Hold.objects.filter(review_at__lte=timezone.now()).select_related("run"), _review_if_still_held, BATCH)


def _review_if_still_held(hold: Hold) -> None:
    with locked(hold.run.home_id) as tree:
        # Locked first, so that a change made meanwhile leaves its own request for a review.
        locking.for_one_tree()
        if fresh := Hold.objects.filter(pk=hold.pk).first():
            _review(tree, fresh)


def reset_meters_if_redefined(instance: Budget, **signal: Any) -> None:
    before = instance.stored()
    if before and any(getattr(before, name) != getattr(instance, name) for name in COUNTED_BY):
        before.meters.all().delete()


def budget_changed(instance: Budget, **signal: Any) -> None:
    existence_cache.tell_workers()
    _review_soon(Hold.objects.all())


def price_changed(instance: Price, **signal: Any) -> None:
    Meter.objects.filter(counted=True).update(counted=False)
    _review_soon(Hold.objects.all())


def _blocking_meter(tree: Tree, run: Run, provider: str, model: str) -> Meter | None:
    meters = list(meters_of(tree, run))
    if spent := next((meter for meter in meters if meter.is_spent), None):
        return spent
    # A call with no price would slip past a limit in money as if it were free.
    names = {"*", f"{provider}/{model}"}
    needs_price = next((each for each in meters if each.cost_limit and names.isdisjoint(each.uncounted_models)), None)
    return needs_price if needs_price and not PriceList().has_price(provider, model) else None


def _open_card(tree: Tree, meter: Meter, hold: Hold) -> None:
    card: dict[str, Any] = {"arguments": _offer(meter), "why": meter.budget.description}
    hold.item = open_item(
        tree, tree.get(Run, hold.run.root_id), ItemKind.BUDGET, question=_question(meter, hold), **card
    )
    hold.item.chain = hold.run.chain
    tree.save()
    _wait_on(meter, hold)


def _wait_on(meter: Meter, hold: Hold) -> None:
    hold.meter = meter
    hold.review_at = midnight(meter.budget.period_around(meter.starts)[1]) if meter.budget.period else None
    hold.save()


def _offer(meter: Meter) -> dict[str, Any]:
    """What an approval adds: as much again. Nothing where only a price is missing."""
    tokens = {"tokens": meter.budget.max_tokens} if meter.out_of_tokens else {}
    return tokens | ({"cost": float(meter.budget.max_cost or 0)} if meter.out_of_money else {})


def _question(meter: Meter, hold: Hold) -> str:
    budget = meter.budget
    used = [f"{meter.tokens:,} of {meter.token_limit:,} tokens"] if meter.out_of_tokens else []
    used += [f"{dollars(meter.cost)} of {exact_dollars(meter.cost_limit or 0)}"] if meter.out_of_money else []
    who = "this run" if budget.scope == Scope.TREE else f"the {budget.scope.replace('_', ' ')} {meter.subject}"
    when = {"day": " today", "month": " this month"}.get(budget.period, "")
    if used:
        return f"{capfirst(who)} has used {' and '.join(used)}{when}, the limit of the budget {budget.id}."
    return (
        f"The budget {budget.id} limits cost, and the price of {hold.model} at {hold.provider} is unknown. "
        f"Set its price, or let its calls go uncounted for {who}{when}."
    )


def _review_soon(holds: QuerySet[Hold]) -> None:
    holds.update(review_at=timezone.now())


def _review(tree: Tree, hold: Hold) -> None:
    item = tree.get(InboxItem, hold.item_id)
    if not item.is_open:
        hold.delete()
        return
    existence_cache.read_budgets()
    meter = _blocking_meter(tree, tree.get(Run, hold.run_id), hold.provider, hold.model)
    if meter is None:
        item.reason = "The budget has room again."
        close_item(tree, item, ItemStatus.APPROVED)
        _release(tree, item)
    elif (meter.pk, _offer(meter)) == (hold.meter_id, item.arguments):
        _wait_on(meter, hold)
    else:
        withdraw_item(tree, item, "The budget or a price has changed since, so another card has taken its place.")
        hold.delete()
        _open_card(tree, meter, Hold(run=hold.run, provider=hold.provider, model=hold.model))


def _release(tree: Tree, item: InboxItem) -> None:
    """Waking is harmless: a run that waits for something else goes back to waiting."""
    Hold.objects.filter(item=item).delete()
    for run in tree.find(Run, root_id=item.run_id, status=RunStatus.WAITING, version__isnull=False):
        wake(run)
