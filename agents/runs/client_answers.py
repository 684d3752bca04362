"""What an outside client is told of the turn that it waits on."""

from django.conf import settings

from agents.runs import limits
from agents.runs.live.long_polling import parked_or_ended, unparked
from agents.runs.models import InboxItem, ItemKind, Run, RunStatus
from primer_site.core.runtime.event_loop import db


async def ended_or_left_parked(run: Run) -> Run | None:
    """The run once it has ended, or has waited too long for a person. None if it was deleted."""
    while True:
        now = await parked_or_ended(run, limits.MAX_WAIT_SECONDS)
        if now and now.status_shown == RunStatus.PARKED:
            now = await unparked(run, limits.PARKED_REQUEST_SECONDS)
        if now is None or not now.is_live:
            return now
        if now.status_shown == RunStatus.PARKED:
            cards = InboxItem.objects.open().filter(run__root_id=now.id, kind=ItemKind.CONNECT)
            if card := await db(cards.first):
                now.toolset_to_connect = card.toolset
            return now


def text_for_client(run: Run, origin: str) -> str:
    """`origin` is the address at which the client reached primer."""
    if run.status == RunStatus.COMPLETED:
        return run.output_text
    link = f"{settings.PRIMER_PUBLIC_URL or origin}{run.get_absolute_url()}"
    if run.toolset_to_connect:
        return f"The run is parked, waiting for you to connect your {run.toolset_to_connect} account: {link}"
    if run.is_live:
        return f"The run is parked, waiting for a person's approval or answer. It goes on once that is given: {link}"
    if run.status == RunStatus.CANCELLED:
        return f"The run was cancelled: {link}"
    return f"The run failed. {run.error_detail} See {link}"
