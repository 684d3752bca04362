"""The one way from a requested call to a started one: allowlist, schema, gate."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.utils import timezone

from agents.runs.items import open_item
from agents.runs.models import CallStatus, ItemKind, Run, ToolCall
from agents.runs.moves import Dispatch, Order
from agents.runs.results import settle, settle_as_unknown
from agents.runs.tree import Tree
from primer_site.core import rows
from primer_site.core.models import Role, User
from toolsets import catalog, gate
from toolsets.contract import CallContext, Tool
from toolsets.gate import Action, Caller, Verdict

BLOCKED = "A policy blocked this call."
AFTER_UNKNOWN = "The same call was made earlier and its outcome is unknown. Approving may make it happen twice."
AFTER_RESTORE = "This run comes from a backup, and the call may have been made since. Approving may repeat it."


def advance_calls(
    tree: Tree, run: Run, allowed: Collection[str], in_hand: Collection[str], pins: Mapping[str, str] | None = None
) -> Dispatch | None:
    """Take each undelivered call as far as it can go. None means that none is in flight."""
    calls = [call for call in tree.undelivered_calls(run) if not call.is_settled]
    tools = catalog.find_tools({call.tool for call in calls}, pins)
    user = rows.get(User, run.user_id) if calls else None
    orders, busy_toolsets = [], set()
    for call in calls:
        tool = tools.get(call.tool)
        if call.status == CallStatus.STARTED and call.id not in in_hand:
            _recover(tree, call, tool)
        if call.status == CallStatus.PENDING:
            if call.tool not in allowed or not (user and user.is_active):
                settle(call, CallStatus.DENIED, f"The tool {call.tool} is unknown here, or not allowed.")
            elif tool is None:
                settle(call, CallStatus.FAILED, f"The tool {call.tool} is no longer listed by its toolset.")
            elif _passes(tree, run, user, call, tool) and tool.toolset not in busy_toolsets:
                call.status, call.started_at = CallStatus.STARTED, timezone.now()
                ids = call.id, run.id, run.transcript_id, run.agent_name, user.username, tree.home.workspace_id
                orders.append(Order(tool, call.arguments, CallContext(*ids)))
        if tool and tool.in_order and not call.is_settled:
            busy_toolsets.add(tool.toolset)
    if orders or in_hand:
        return Dispatch(tuple(orders), others_parked=any(call.status == CallStatus.PARKED for call in calls))
    return None


def verdict_on(tree: Tree, run: Run, people: Sequence[User], tool: Tool, arguments: dict[str, Any]) -> Verdict:
    """`people` are the run's user, and anyone who edits the call."""
    people = [*people, *rows.find(User, id__in=tree.home.requesters)]
    verdict = gate.check(tool, arguments, [Caller(each.username, each.role, tuple(run.chain)) for each in people])
    if verdict.action != Action.BLOCK and (doubt := _risk_of_repeating(tree, run, tool, arguments)):
        return replace(verdict, action=Action.ASK, reason=doubt, rule="", owner_may_approve=False)
    return verdict


def _recover(tree: Tree, call: ToolCall, tool: Tool | None) -> None:
    if tool and tool.safe_to_repeat:
        call.status = CallStatus.PENDING
    else:
        settle_as_unknown(tree, call, "The worker stopped while this call was under way.")


def _passes(tree: Tree, run: Run, user: User, call: ToolCall, tool: Tool) -> bool:
    """Otherwise the call is settled or parked."""
    if problem := catalog.argument_problem(tool, call.arguments):
        settle(call, CallStatus.FAILED, f"The arguments do not fit the tool's schema. {problem}")
        return False
    verdict = verdict_on(tree, run, [user], tool, call.arguments)
    if verdict.action == Action.BLOCK:
        settle(call, CallStatus.DENIED, f"{BLOCKED} {verdict.reason}".strip())
    elif verdict.action == Action.ASK and not _approval_suffices(call, verdict):
        timeout = verdict.timeout_seconds
        open_item(
            tree,
            run,
            ItemKind.APPROVAL,
            call,
            policy=verdict.policy_id,
            rule=verdict.rule,
            why=verdict.reason,
            owner_may_settle=verdict.owner_may_approve,
            expires_at=timezone.now() + timedelta(seconds=timeout) if timeout else None,
        )
    return call.status == CallStatus.PENDING


def _approval_suffices(call: ToolCall, verdict: Verdict) -> bool:
    return bool(call.approved_as) and (call.approved_as != Role.MEMBER or verdict.owner_may_approve)


def _risk_of_repeating(tree: Tree, run: Run, tool: Tool, arguments: dict[str, Any]) -> str:
    if tool.safe_to_repeat:
        return ""
    if run.root_id == tree.home.restored_run_id:
        return AFTER_RESTORE
    return AFTER_UNKNOWN if tree.home.has_unknown_calls and _was_cut_off(tree, run, tool, arguments) else ""


def _was_cut_off(tree: Tree, run: Run, tool: Tool, arguments: dict[str, Any]) -> bool:
    cut_off = (CallStatus.UNKNOWN, CallStatus.CANCELLED)
    # A hand-off starts a new tree of runs with no word from the user, so the trees before it count too.
    turns = Run.objects.filter(transcript_id=run.home_id).order_by("-created_at")[: tree.home.handoffs + 1]
    twins = tree.find(ToolCall, run__root_id__in=turns.values("id"), status__in=cut_off, tool=tool.id)
    return any(twin.started_at and arguments in (twin.arguments, twin.asked_arguments) for twin in twins)
