"""Opening and closing inbox items. A run is parked exactly while the count kept here is above zero."""

from typing import Any

from django.utils import timezone

from agents.runs.models import CallStatus, InboxItem, ItemKind, ItemStatus, Run, ToolCall
from agents.runs.state.tree import Tree
from primer_site.core import audit
from primer_site.core.ids import new_id
from primer_site.core.models import User
from primer_site.core.text import search_text


def open_item(tree: Tree, run: Run, kind: ItemKind, call: ToolCall | None = None, **fields: Any) -> InboxItem:
    if call:
        call.status = CallStatus.PARKED
        call.is_notable |= kind == ItemKind.APPROVAL
        fields |= {"call_id": call.id, "tool": call.tool, "arguments": call.arguments}
    for above in tree.lineage(run):
        above.open_items += 1
    item = InboxItem(id=new_id("item", 20), kind=kind, run_id=run.id, owner_id=run.user_id, chain=run.chain, **fields)
    item.search_text = search_text(item.tool, item.question, item.why, run.name, tree.owner.username, item.arguments)
    return tree.add(item)


def close_item(tree: Tree, item: InboxItem, status: str, person: User | None = None) -> None:
    item.status, item.decided_at, item.decided_by = status, timezone.now(), person.username if person else ""
    if item.id == tree.home.restore_item_id:
        tree.home.restore_item_id = ""
    for above in tree.lineage(tree.get(Run, item.run_id)):
        above.open_items -= 1


def withdraw_item(tree: Tree, item: InboxItem, reason: str, found_by: User | None = None) -> None:
    """What it asked no longer holds. `found_by` is whoever tried to approve it."""
    item.reason = reason
    close_item(tree, item, ItemStatus.WITHDRAWN)
    changes = {"run": [None, item.run_id], "tool": [None, item.tool], "reason": [None, reason]}
    audit.record(found_by, "withdraw", "inbox", item.id, {name: pair for name, pair in changes.items() if pair[1]})
