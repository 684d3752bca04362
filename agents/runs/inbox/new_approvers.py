"""When a policy's approvers change, what waited for the old ones is asked again. They may no longer exist."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from celery import signature

from agents.runs.calls import gating
from agents.runs.calls.context import tools_of
from agents.runs.models import InboxItem, ItemKind, Run, ToolCall
from agents.runs.state.inbox_items import withdraw_item
from agents.runs.state.moves import kinds
from agents.runs.state.tree import locked
from primer_site.core.errors import Gone
from primer_site.core.runtime.task_queue import enqueue
from primer_site.core.runtime.time_limits import computing_outside
from toolsets.contract import SEPARATOR
from toolsets.gate.checks import Action, Attempt
from toolsets.gate.quorums import from_stored
from toolsets.models import Policy

TASK = "runs.ask_new_approvers"
CHANGED = "Its policy's approvers have changed."


def policy_changed(instance: Policy, **signal: Any) -> None:
    if _waiting_in(instance.toolset):
        enqueue(signature(TASK), instance.toolset)


def ask_again_in(toolset: str) -> None:
    for item_id, home_id in _waiting_in(toolset):
        with suppress(Gone):
            _ask_again(item_id, home_id)


def _waiting_in(toolset: str) -> list[tuple[str, str]]:
    items = InboxItem.objects.open().filter(
        tool__startswith=toolset + SEPARATOR, kind=ItemKind.APPROVAL, call__isnull=False
    )
    return list(items.exclude(approver_groups=[]).values_list("id", "run__home_id"))


@computing_outside
def _ask_again(item_id: str, home_id: str) -> None:
    with locked(home_id) as tree:
        item = tree.get(InboxItem, item_id)
        run, call = tree.get(Run, item.run_id), tree.get(ToolCall, str(item.call_id))
        if not item.is_open:
            return
        tools = tools_of(tree, run, [call.tool], kinds[run.kind].allowlist(tree, run).pins, call.id)
        if (tool := tools.get(call.tool)) is None:
            return
        (finding,) = gating.examine(tree, run, [tree.owner], [Attempt(tool, call.arguments, call.untrusted)])
        if finding.verdict.quorums == from_stored(item.quorums):
            return
        if finding.verdict.action != Action.ASK:
            # A change of policy never starts a call that waited for a person.
            verdict = replace(finding.verdict, action=Action.ALLOW).also_asking_operator("new_approvers", CHANGED)
            finding = replace(finding, verdict=verdict)
        withdraw_item(tree, item, f"It is asked again. {CHANGED}")
        gating.ask_approval(tree, run, call, tool, finding)
