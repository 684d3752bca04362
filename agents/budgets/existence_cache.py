"""Whether any budget exists, kept in each process so that a turn under none makes no query for it."""

from django.db import transaction

from agents.budgets import locking
from agents.budgets.models import Budget
from primer_site.core.runtime import news, worker

CHANGED = "budgets_changed"

# A version number, so that a stale reading is never cached over a newer change.
_changes = 0
_found_none_at = -1


def budgets() -> list[Budget]:
    """They stay as they are until the transaction ends."""
    if _found_none_at == _changes:
        return []
    locking.for_one_tree()
    return read_budgets()


def read_budgets() -> list[Budget]:
    global _found_none_at
    changes = _changes
    found = list(Budget.objects.all())
    _found_none_at = -1 if found else changes
    return found


def look_again() -> None:
    """Each worker's sweep makes up for lost news."""
    if _found_none_at == _changes:
        read_budgets()


def on_changed(event: news.Event | None = None) -> None:
    global _changes
    _changes += 1


def tell_workers() -> None:
    transaction.on_commit(on_changed)
    for address in worker.live_workers().values_list("id", flat=True):
        news.publish(address, {"type": CHANGED})
