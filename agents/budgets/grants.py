"""What operators add to a meter that is spent, and taking it back."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from agents.budgets import locking
from agents.budgets.forms import MoreForm
from agents.budgets.meters import current_meters
from agents.budgets.models import Budget, Hold, Meter
from agents.runs.models import InboxItem
from primer_site.core import audit
from primer_site.core.errors import Conflict
from primer_site.core.models import User

GRANTED = ("added_tokens", "added_cost", "uncounted_models")


def grant(meter: Meter, item: InboxItem, hold: Hold) -> None:
    """The amounts come on top of what is used, which calls in flight may have taken past the limit."""
    before, more = _granted(meter), _amounts(item)
    item.edited_arguments = None if more == item.arguments else more
    if "tokens" in more and meter.token_limit:
        meter.added_tokens += max(meter.tokens - meter.token_limit, 0) + more["tokens"]
    if "cost" in more and meter.cost_limit:
        meter.added_cost += max(meter.cost - meter.cost_limit, 0) + more["cost"]
    if not more:
        meter.uncounted_models = [*meter.uncounted_models, f"{hold.provider}/{hold.model}"]
    _save(meter, before, User.objects.get(username=item.decided_by), "grant", user=item.owner.username)


@transaction.atomic
def take_back(budget: Budget, subject: str, actor: User) -> Meter:
    """All that this tree, agent or user was granted in the present period. What was spent of it stays spent."""
    locking.for_all_trees()
    meter = current_meters(budget).filter(subject=subject).first()
    if meter is None or not meter.has_grants:
        raise Conflict(f"Nothing stands granted to {subject} on the budget {budget}.", "not_granted")
    before = _granted(meter)
    meter.added_tokens, meter.added_cost, meter.uncounted_models = 0, 0, []
    _save(meter, before, actor, "take_back")
    return meter


def _granted(meter: Meter) -> dict[str, Any]:
    return {name: getattr(meter, name) for name in GRANTED}


def _save(meter: Meter, before: dict[str, Any], actor: User, action: str, **facts: str) -> None:
    meter.save(update_fields=GRANTED)
    changes = {name: [before[name], value] for name, value in _granted(meter).items() if value != before[name]}
    audit.record(
        actor, action, Budget.id_prefix, meter.budget_id, facts | {meter.budget.scope: meter.subject} | changes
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
