"""After a first mail about the Inbox, the next ones are gathered into a digest. So are reminders of a timeout."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Max
from django.urls import reverse
from django.utils import timezone

from agents.runs.models import InboxItem
from chats.bridges import limits
from chats.bridges.deliveries import queue
from chats.bridges.models import Bridge, Delivery, Event, HeldMail
from chats.bridges.recipients import addresses_for
from chats.bridges.wording import headline
from primer_site.core.runtime.failure_isolation import sweep_rows

DIGEST, REMINDER = "inbox.digest", "inbox.reminder"


def hold_back(bridge: Bridge, item: InboxItem, addresses: Collection[str]) -> list[str]:
    """Gives the addresses to mail at once."""
    pause = timedelta(seconds=settings.PRIMER_DIGEST_SECONDS)
    recent = Delivery.objects.filter(bridge=bridge, event__in=[Event.INBOX_OPENED, DIGEST], to__in=addresses)
    last_mailed = dict(
        recent.filter(created_at__gt=timezone.now() - pause).values_list("to").annotate(Max("created_at"))
    )
    held = [HeldMail(bridge=bridge, to=to, item_id=item.id, due_at=at + pause) for to, at in last_mailed.items()]
    if due_at := _reminder_time(item):
        held += [HeldMail(bridge=bridge, to=to, item_id=item.id, due_at=due_at, is_reminder=True) for to in addresses]
    HeldMail.objects.bulk_create(held)
    return [address for address in addresses if address not in last_mailed]


def _reminder_time(item: InboxItem) -> datetime | None:
    return item.expires_at and item.expires_at - min((item.expires_at - item.created_at) / 4, timedelta(days=1))


def sweep() -> None:
    due = HeldMail.objects.filter(due_at__lte=timezone.now())
    sweep_rows(
        due.select_related("bridge").defer(*(f"bridge__{name}" for name in Bridge.secret_fields)),
        _send_due,
        limits.MAX_IN_DIGEST,
    )


@transaction.atomic
def _send_due(first: HeldMail) -> None:
    """One mail, of the items that still wait for that person."""
    bridge, due = first.bridge, HeldMail.objects.filter(bridge=first.bridge_id, to=first.to, due_at__lte=timezone.now())
    if not (held := list(due.select_for_update().order_by("id"))):
        return
    HeldMail.objects.filter(id__in=[each.id for each in held]).delete()
    waiting = InboxItem.objects.open().filter(id__in=[each.item_id for each in held]).select_related("owner")
    items = [item for item in waiting.order_by("created_at") if first.to in addresses_for(bridge, item)]
    if not items or not bridge.enabled:
        return
    is_reminder = all(each.is_reminder for each in held)
    count = "1 item" if len(items) == 1 else f"{len(items)} items"
    subject = f"Reminder: {count} will soon time out" if is_reminder else f"{count} waiting for you"
    lines = [_line(bridge, item) for item in items[: limits.MAX_IN_DIGEST]]
    body = "\n\n".join([f"{subject}:\n{bridge.link(reverse('runs:inbox'))}", *lines])
    if more := len(items) - len(lines):
        body += f"\n\nThe Inbox has {more} more."
    queue(
        bridge,
        REMINDER if is_reminder else DIGEST,
        {"subject": f"[primer] {subject}", "body": f"{body}\n"},
        to=first.to,
    )


def _line(bridge: Bridge, item: InboxItem) -> str:
    deadline = (
        f" It is rejected at {item.expires_at:%H:%M %Z on %d %b} unless someone decides." if item.expires_at else ""
    )
    return f"{headline(item)}, for {item.owner.username}.{deadline}\n{bridge.link(item.get_absolute_url())}"
