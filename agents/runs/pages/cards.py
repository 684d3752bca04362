"""Inbox items as one person sees them."""

from django.db.models import BooleanField, ExpressionWrapper, QuerySet

from agents.runs.models import InboxItem, Run
from primer_site.core import access
from primer_site.core.models import User

CARDS_PER_RUN = 20
# A page counts no further than this, however many runs are parked.
MAX_COUNTED = 100


def items_for(user: User) -> QuerySet[InboxItem]:
    """`in_sight` says whether they may also see the conversation: an operator often sees only the call."""
    in_sight = ExpressionWrapper(access.condition(user, access.VIEW, Run, "run"), BooleanField())
    items = (
        access.restrict(InboxItem.objects.with_call_status(), user)
        .select_related("run__home", "owner")
        .defer("run__output")
    )
    return items.annotate(in_sight=in_sight)


def open_under(run: Run | None, user: User) -> list[InboxItem]:
    if run is None or not run.open_items:
        return []
    items = items_for(user).filter(status="open", run__in=Run.objects.under(run))
    return list(items.order_by("created_at")[:CARDS_PER_RUN])


def inbox_count(user: User) -> int:
    return InboxItem.objects.awaiting(user)[:MAX_COUNTED].count()
