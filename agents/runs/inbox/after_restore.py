"""Runs that were unfinished in a backup. The install that was backed up may have taken them further."""

from django.db.models import F, Q

from agents.runs.calls.gating import AFTER_RESTORE, RESTORED
from agents.runs.engine.lifecycle import cancel, cancel_everything
from agents.runs.models import (
    LIVE,
    CallStatus,
    InboxItem,
    ItemKind,
    ItemStatus,
    Run,
    RunStatus,
    ToolCall,
    Transcript,
)
from agents.runs.state.inbox_items import open_item
from agents.runs.state.moves import COMPACTION
from agents.runs.state.tree import Tree, locked
from agents.runs.state.wakeups import wake
from toolsets.gate.quorums import ONE_OPERATOR, as_stored, from_stored, merged

GO_ON = (
    "This run was unfinished in the backup that was restored, and may have gone on since. "
    "Approve to let it go on, with each call asking first. Reject to cancel it."
)


def hold_unfinished_runs() -> None:
    # A failed run counts too, since it can be retried.
    Transcript.objects.update(restored_run_id=F("newest_run_id"))
    ToolCall.objects.filter(status=CallStatus.PENDING).update(approved_as="")
    for item in InboxItem.objects.open().filter(kind=ItemKind.APPROVAL, call__isnull=False):
        item.why, item.grounds = f"{AFTER_RESTORE} {item.why}".strip(), [*item.grounds, RESTORED]
        item.owner_may_settle, item.for_operators = False, True
        if item.quorums:
            item.quorums, item.voters = as_stored(merged([*from_stored(item.quorums), ONE_OPERATOR])), []
        item.save()
    for compaction in Run.objects.filter(kind=COMPACTION, status__in=LIVE):
        with locked(compaction.home_id) as tree:
            cancel(tree, tree.get(Run, compaction.id))
    moving = Run.objects.filter(Q(status__in=(RunStatus.QUEUED, RunStatus.RUNNING)) | Q(wake_at__isnull=False))
    sleeping = ToolCall.objects.filter(wake_at__isnull=False)
    homes = {*moving.values_list("home", flat=True), *sleeping.values_list("run__home", flat=True)}
    moving.update(status=RunStatus.WAITING, worker="")
    for home_id in homes:
        with locked(home_id) as tree:
            if not tree.home.restore_item_id:
                root = tree.get(Run, tree.home.newest_run_id)
                tree.home.restore_item_id = open_item(tree, root, ItemKind.APPROVAL, question=GO_ON).id


def follow_decision(tree: Tree, item: InboxItem) -> None:
    if item.status == ItemStatus.APPROVED:
        for run in tree.find(Run, root_id=item.run_id, status__in=LIVE):
            wake(run)
    else:
        cancel_everything(tree.home.id)
