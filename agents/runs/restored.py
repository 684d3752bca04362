"""Runs that were unfinished in a backup. The install that was backed up may have taken them further."""

from django.db.models import F

from agents.runs.gating import AFTER_RESTORE
from agents.runs.items import open_item
from agents.runs.lifecycle import cancel_everything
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
from agents.runs.tree import Tree, locked
from agents.runs.waking import wake

GO_ON = (
    "This run was unfinished in the backup that was restored, and may have gone on since. "
    "Approve to let it go on, with each call asking first. Reject to cancel it."
)


def hold_unfinished_runs() -> None:
    # A failed run counts too, since it can be retried.
    Transcript.objects.update(restored_run_id=F("newest_run_id"))
    ToolCall.objects.filter(status=CallStatus.PENDING).update(approved_as="")
    asked = InboxItem.objects.open().filter(kind=ItemKind.APPROVAL, call__isnull=False)
    asked.update(why=AFTER_RESTORE, owner_may_settle=False)
    moving = Run.objects.filter(status__in=(RunStatus.QUEUED, RunStatus.RUNNING))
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
