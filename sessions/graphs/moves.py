"""What the run of a tool node or an approval node does next. Each decides from the stored rows alone."""

from collections.abc import Collection

from agents.runs.calls.gating import advance_calls
from agents.runs.calls.permission import lost_access
from agents.runs.calls.results import deliver
from agents.runs.engine.lifecycle import complete, fail
from agents.runs.models import CallStatus, InboxItem, ItemKind, ItemStatus, Run, ToolCall
from agents.runs.state.inbox_items import open_item
from agents.runs.state.moves import Allowlist, Move
from agents.runs.state.tree import Tree
from sessions.graphs.models import NodeRun


def tool_allowlist(tree: Tree, run: Run) -> Allowlist:
    """An operator wrote the node, so it is its own allowlist. The gate still decides."""
    return Allowlist([] if lost_access(tree, run) else [call.tool for call in tree.undelivered_calls(run)])


def tool_move(tree: Tree, run: Run, in_hand: Collection[str]) -> Move | None:
    (call,) = tree.undelivered_calls(run) or tree.find(ToolCall, run_id=run.id)
    dispatch = advance_calls(tree, run, tool_allowlist(tree, run), in_hand)
    if not call.is_settled:
        return dispatch
    deliver(tree, run)
    if call.status == CallStatus.SUCCEEDED:
        complete(tree, run, call.result)
    else:
        fail(tree, run, f"call_{call.status}", call.result[:2000] or "The tool reported an error.")
    return None


def approval_move(tree: Tree, run: Run, in_hand: Collection[str]) -> None:
    items = tree.find(InboxItem, run_id=run.id)
    if not items:
        node_run = NodeRun.objects.get(run_id=run.id)
        open_item(tree, run, ItemKind.APPROVAL, question=node_run.input)
    elif not items[0].is_open:
        complete(tree, run, items[0].status == ItemStatus.APPROVED)
