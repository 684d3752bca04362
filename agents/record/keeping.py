"""Writing the record, in the transaction that changes a call, and pruning it."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from agents.record.models import RecordedCall
from agents.runs.models import CallStatus, InboxItem, ItemKind, ItemStatus, Run, ToolCall
from agents.runs.models.runs import SETTLED
from agents.runs.state.moves import REPLAY
from agents.runs.state.tree import current_tree
from primer_site.core.db import fast_rows
from primer_site.core.text import search_text

OF_THE_CALL = ("status", "reason", "arguments", "asked_arguments", "search_text", "requesters")
OF_ITS_APPROVAL = ("for_operators", "approver_groups", "decided_by", "decisions")
BATCH = 1_000
PRUNE_SECONDS = 600


def keep(run: Run, call: ToolCall, item: InboxItem | None) -> None:
    """A replay's calls are never made, so they leave no row."""
    if run.kind == REPLAY or not (call.is_notable or call.status == CallStatus.DENIED):
        return
    tree = current_tree()
    row = RecordedCall(
        id=call.id,
        at=call.created_at,
        user=tree.owner.username,
        token_id=tree.home.token_id,
        end_user=tree.home.end_user,
        agent=run.chain[-1] if run.chain else "",
        run=run.id,
        tool=call.tool,
        status=call.status,
        requesters=[person.username for person in tree.requesters],
        reason=call.result if call.status in (CallStatus.DENIED, CallStatus.UNKNOWN) else "",
        arguments=call.arguments,
        asked_arguments=call.asked_arguments,
    )
    row.search_text = search_text(row.tool, row.agent, row.user, row.end_user, call.arguments, call.asked_arguments)
    if item is None or item.kind != ItemKind.APPROVAL:
        fast_rows.upsert(row, OF_THE_CALL)
        return
    rejecter = [item.decided_by] if item.status == ItemStatus.REJECTED and item.decided_by else []
    row.for_operators, row.approver_groups = item.for_operators, item.approver_groups
    row.decided_by = list(dict.fromkeys([*item.voters, *rejecter]))
    row.decisions = [decision for each in tree.find(InboxItem, call_id=call.id) for decision in each.decisions]
    fast_rows.upsert(row, OF_THE_CALL + OF_ITS_APPROVAL)


def prune() -> bool:
    """Returns whether more may be left."""
    if not settings.PRIMER_RECORD_DAYS:
        return False
    edge = timezone.now() - timedelta(days=settings.PRIMER_RECORD_DAYS)
    old = RecordedCall.objects.filter(at__lt=edge, status__in=SETTLED).values("id")[:BATCH]
    return RecordedCall.objects.filter(id__in=old).delete()[0] == BATCH
