"""Parking a tree of runs at a limit, and letting it go on or stopping it.

A tree has one open budget item at most, on its root. However many of its runs wait, one decision settles them all.
"""

from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from agents.budgets import known, locking
from agents.budgets.forms import MoreForm
from agents.budgets.ledger import midnight
from agents.budgets.meters import meters_of
from agents.budgets.models import Budget, Hold, Meter, Price, Scope
from agents.budgets.prices import PriceList, dollars
from agents.providers.endpoint import Endpoint
from agents.runs.items import close_item, open_item
from agents.runs.lifecycle import cancel
from agents.runs.models import InboxItem, ItemKind, ItemStatus, MessageRole, Run, RunStatus
from agents.runs.tree import Gone, Tree, locked
from agents.runs.waking import wake

BATCH = 200
COUNTED_BY = ("scope", "period", "agent_id", "user_id")


def hold_if_spent(tree: Tree, run: Run, endpoint: Endpoint) -> bool:
    meter = _meter_in_the_way(tree, run, endpoint.provider_id, endpoint.model)
    if meter is None:
        return False
    if not tree.find(InboxItem, run_id=run.root_id, kind=ItemKind.BUDGET, status=ItemStatus.OPEN):
        item = open_item(tree, tree.get(Run, run.root_id), ItemKind.BUDGET)
        item.chain = run.chain
        hold = Hold(item=item, run=run, provider=endpoint.provider_id, model=endpoint.model)
        _wait_on(meter, item, hold)
        tree.save()
        hold.save(force_insert=True)
    return True


def follow_decision(tree: Tree, item: InboxItem) -> None:
    root = tree.get(Run, item.run_id)
    if item.status == ItemStatus.APPROVED:
        locking.for_all_trees()
        if meter := Meter.objects.filter(holds__item=item).first():
            more = _amounts(item)
            item.edited_arguments = None if more == item.arguments else more
            _grant(meter, more)
        _release(tree, item)
    else:
        locking.for_one_tree()
        Hold.objects.filter(item=item).delete()
        notice = f"{item.decided_by} stopped the run at its budget. {item.reason}".strip()
        tree.append(tree.home, MessageRole.NOTICE, notice, run_id=root.id)
        cancel(tree, root)
        root.stop_reason = "budget"


def review_holds() -> None:
    """Let trees go on that have room again: after a grant, an edit, a new price or the end of a period."""
    for hold in Hold.objects.filter(review_at__lte=timezone.now()).select_related("run")[:BATCH]:
        with suppress(Gone), locked(hold.run.home_id) as tree:
            # Locked first, so that a change made meanwhile leaves its own request for a review.
            locking.for_one_tree()
            if fresh := Hold.objects.filter(pk=hold.pk).first():
                _review(tree, fresh)


def forget_meters_if_recast(instance: Budget, **signal: Any) -> None:
    before = instance.stored()
    if before and any(getattr(before, name) != getattr(instance, name) for name in COUNTED_BY):
        before.meters.all().delete()


def budget_changed(instance: Budget, **signal: Any) -> None:
    known.tell_workers()
    _review_soon(Hold.objects.all())


def price_changed(instance: Price, **signal: Any) -> None:
    Meter.objects.filter(counted=True).update(counted=False)
    _review_soon(Hold.objects.all())


def _meter_in_the_way(tree: Tree, run: Run, provider: str, model: str) -> Meter | None:
    meters = list(meters_of(tree, run))
    if spent := next((meter for meter in meters if meter.is_spent), None):
        return spent
    # A call with no price would slip past a limit in money as if it were free.
    needs_price = next((meter for meter in meters if meter.cost_limit and not meter.allows_unpriced), None)
    return needs_price if needs_price and PriceList().rate(provider, model) is None else None


def _wait_on(meter: Meter, item: InboxItem, hold: Hold) -> None:
    hold.meter = meter
    hold.review_at = midnight(meter.budget.period_around(meter.starts)[1]) if meter.budget.period else None
    _describe(item, hold, meter)


def _describe(item: InboxItem, hold: Hold, meter: Meter) -> None:
    """The item's arguments are what an approval adds: as much again."""
    budget, used = meter.budget, []
    more: dict[str, Any] = {}
    if meter.out_of_tokens:
        used.append(f"{meter.tokens:,} of {meter.token_limit:,} tokens")
        more["tokens"] = budget.max_tokens
    if meter.out_of_money:
        used.append(f"{dollars(meter.cost)} of {dollars(meter.cost_limit)}")
        more["cost"] = float(budget.max_cost or 0)
    who = "This run" if budget.scope == Scope.TREE else f"The {budget.scope} {meter.subject}"
    when = {"day": " today", "month": " this month"}.get(budget.period, "")
    item.arguments, item.why = more, budget.description
    item.question = (
        f"{who} has used {' and '.join(used)}{when}, the limit of the budget {budget.id}."
        if used
        else f"The budget {budget.id} limits cost, and the price of {hold.model} at {hold.provider} is unknown. "
        "Set its price, or let its calls go uncounted."
    )


def _amounts(item: InboxItem) -> dict[str, Any]:
    if not item.edited_arguments:
        return item.arguments
    if unknown := item.edited_arguments.keys() - MoreForm.base_fields.keys():
        raise ValidationError({"arguments": f"Give tokens or cost. There is no amount named {min(unknown)}."})
    form = MoreForm(item.edited_arguments)
    if not form.is_valid():
        raise ValidationError({"arguments": [f"{name}: {errors[0]}" for name, errors in form.errors.items()]})
    if not item.arguments:
        raise ValidationError({"arguments": "This item is about a missing price, so it takes no amount."})
    return item.arguments | form.amounts()


def _grant(meter: Meter, more: dict[str, Any]) -> None:
    """The amounts come on top of what is used, which calls in flight may have taken past the limit."""
    if "tokens" in more and meter.token_limit:
        meter.added_tokens += max(meter.tokens - meter.token_limit, 0) + more["tokens"]
    if "cost" in more and meter.cost_limit:
        meter.added_cost += max(meter.cost - meter.cost_limit, 0) + more["cost"]
    meter.allows_unpriced |= not more
    meter.save(update_fields=["added_tokens", "added_cost", "allows_unpriced"])
    _review_soon(meter.holds.all())


def _review_soon(holds: QuerySet[Hold]) -> None:
    holds.update(review_at=timezone.now())


def _review(tree: Tree, hold: Hold) -> None:
    item = tree.get(InboxItem, hold.item_id)
    if not item.is_open:
        hold.delete()
        return
    known.read_budgets()
    meter = _meter_in_the_way(tree, tree.get(Run, hold.run_id), hold.provider, hold.model)
    if meter is None:
        item.reason = "The budget has room again."
        close_item(tree, item, ItemStatus.APPROVED)
        _release(tree, item)
    else:
        _wait_on(meter, item, hold)
        hold.save()


def _release(tree: Tree, item: InboxItem) -> None:
    """A run that waits for something else finds that it still does."""
    Hold.objects.filter(item=item).delete()
    for run in tree.find(Run, root_id=item.run_id, status=RunStatus.WAITING, version__isnull=False):
        wake(run)
