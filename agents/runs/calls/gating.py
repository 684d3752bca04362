"""The one way from a requested call to a started one: allowlist, schema, gate."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any

from django.utils import timezone

from agents.runs.calls.context import context_of, tools_of
from agents.runs.calls.results import settle, settle_as_unknown
from agents.runs.calls.waiting import close_forms_of, resumption_of
from agents.runs.limits import MAX_SAID_ON_CARD
from agents.runs.models import CallStatus, InboxItem, ItemKind, ItemStatus, Message, Run, Step, ToolCall, Trust
from agents.runs.state import provenance
from agents.runs.state.inbox_items import open_item
from agents.runs.state.moves import Allowlist, Dispatch, Order
from agents.runs.state.tree import Tree
from primer_site.core.models import Role, User
from primer_site.core.registry import Registry
from toolsets import catalog
from toolsets.contract import Tool
from toolsets.gate import checks
from toolsets.gate.checks import Action, Attempt, Caller, Finding, Verdict
from toolsets.gate.quorums import unmet
from toolsets.schemas.titles import titles_in

BLOCKED = "A policy blocked this call."
AFTER_UNKNOWN = "The same call was made earlier and its outcome is unknown. Approving may make it happen twice."
AFTER_RESTORE = "This run comes from a backup, and the call may have been made since. Approving may repeat it."
UNKNOWN_TWIN, RESTORED = "unknown", "restored"
# Of a call that had started.
OUTCOME_NOT_KNOWN = (CallStatus.UNKNOWN, CallStatus.CANCELLED)

# Each gives the verdict on a call that is not safe to repeat, with any reason of its own to ask.
asks_before_repeating: Registry[Callable[[Tree, Tool, Finding], Verdict]] = Registry()


@dataclass(frozen=True)
class Obstacle:
    """Why a call cannot be made, whoever approves it. The text is its result."""

    status: CallStatus
    text: str


def advance_calls(tree: Tree, run: Run, allowlist: Allowlist, in_hand: Collection[str]) -> Dispatch | None:
    """Take each undelivered call as far as it can go. None means that none is in flight."""
    calls = [call for call in tree.undelivered_calls(run) if not call.is_settled]
    tools = tools_of(tree, run, {call.tool for call in calls}, allowlist.pins)
    for call in calls:
        if call.status == CallStatus.STARTED and call.id not in in_hand:
            close_forms_of(tree, run, call)
            _recover(tree, call, tools.get(call.tool))
    pending = [call for call in calls if call.status == CallStatus.PENDING]
    user = tree.owner if pending else None
    if user:
        _gate(tree, run, user, [call for call in pending if _is_offered(call, user, allowlist, tools)], tools)
    orders, busy_toolsets = [], set()
    for call in calls:
        tool = tools.get(call.tool)
        if user and tool and call.status == CallStatus.PENDING and tool.toolset not in busy_toolsets:
            call.status, call.started_at = CallStatus.STARTED, timezone.now()
            context = context_of(tree, run, call.id)
            if call.resumption:
                context = replace(context, resumption=resumption_of(call))
            orders.append(Order(tools.toolsets[tool.id], tool, call.arguments, context))
        if tool and tool.in_order and not call.is_settled:
            busy_toolsets.add(tool.toolset)
    if orders or in_hand:
        return Dispatch(tuple(orders), others_parked=any(call.status == CallStatus.PARKED for call in calls))
    return None


def obstacle_to_tool(tool_id: str, user: User, allowlist: Allowlist, tools: catalog.Listing) -> Obstacle | None:
    if tool_id not in allowlist.tools or tool_id in tools.withheld or not user.is_active:
        return Obstacle(CallStatus.DENIED, f"The tool {tool_id} is unknown here, or not allowed.")
    if tool_id not in tools:
        return Obstacle(CallStatus.FAILED, f"The tool {tool_id} is no longer listed by its toolset.")
    return None


def obstacle_in(finding: Finding) -> Obstacle | None:
    if finding.problem:
        return Obstacle(CallStatus.FAILED, finding.problem)
    if finding.verdict.action == Action.BLOCK:
        return Obstacle(CallStatus.DENIED, f"{BLOCKED} {finding.verdict.reason}".strip())
    return None


def examine(tree: Tree, run: Run, people: Sequence[User], attempts: Sequence[Attempt]) -> list[Finding]:
    """`people` are the run's user, and anyone who edits the call. Whoever fired or steered the run is added."""
    callers = [
        Caller(each.username, each.role, tuple(run.chain), each.group_ids) for each in (*people, *tree.requesters)
    ]
    attempts = [replace(each, end_user=tree.home.end_user) for each in attempts]
    findings = checks.examine(attempts, callers, partial(provenance.find_unnamed, tree, run), tree.home.shared)
    return [
        _with_risk_of_repeating(tree, run, each.tool, found) for each, found in zip(attempts, findings, strict=True)
    ]


def ask_approval(tree: Tree, run: Run, call: ToolCall, tool: Tool, finding: Finding) -> InboxItem:
    verdict, values = finding.verdict, [address.text for address in finding.guarded if address.text]
    timeout = verdict.timeout_seconds
    item = open_item(
        tree,
        run,
        ItemKind.APPROVAL,
        call,
        policy=verdict.policy_id,
        rule=verdict.rule,
        why=verdict.reason,
        grounds=sorted(verdict.grounds),
        guard={"values": values, "sources": provenance.first_sources(tree, values)} if finding.guarded else None,
        owner_may_settle=verdict.owner_may_approve,
        for_operators=verdict.operators_may_approve,
        expires_at=timezone.now() + timedelta(seconds=timeout) if timeout else None,
        labels=titles_in(tool.input_schema),
        agent_said=_said_before(run, call),
    )
    item.name_approvers(verdict.quorums, [tree.owner, *tree.requesters])
    return item


def _said_before(run: Run, call: ToolCall) -> str:
    step = Step.objects.filter(run=run.id, number=call.step_number, message_seq__gt=0)
    answer = Message.objects.filter(transcript=run.transcript_id, seq__in=step.values("message_seq"))
    said = (answer.values_list("content", flat=True).first() or "").strip()
    return said if len(said) <= MAX_SAID_ON_CARD else f"…{said[-MAX_SAID_ON_CARD:]}"


def covers(tree: Tree, item: InboxItem, role: str, verdict: Verdict, voters: Collection[User]) -> bool:
    """Whether approving the item answers all that the verdict asks. `role` is that of the last of the voters."""
    if verdict.action == Action.ALLOW:
        return True
    if verdict.quorums:
        others = [voter for voter in voters if voter not in (tree.owner, *tree.requesters)]
        is_entitled = not unmet(verdict.quorums, others)
    else:
        is_entitled = role != Role.MEMBER or verdict.owner_may_approve
    return is_entitled and verdict.grounds <= set(item.grounds)


def _is_offered(call: ToolCall, user: User, allowlist: Allowlist, tools: catalog.Listing) -> bool:
    """Whether the run may use the call's tool. If not, the call is settled with the reason."""
    if obstacle := obstacle_to_tool(call.tool, user, allowlist, tools):
        settle(call, obstacle.status, obstacle.text)
    return obstacle is None


def _gate(tree: Tree, run: Run, user: User, calls: list[ToolCall], tools: dict[str, Tool]) -> None:
    """Settle or park each call that may not start now."""
    findings = examine(tree, run, [user], [Attempt(tools[call.tool], call.arguments, call.untrusted) for call in calls])
    for call, finding in zip(calls, findings, strict=True):
        call.arguments = finding.arguments
        _note_marks(tree, call, finding)
        if obstacle := obstacle_in(finding):
            settle(call, obstacle.status, obstacle.text)
        elif finding.verdict.action == Action.ASK and not _is_approved(tree, call, finding.verdict):
            call.approved_as = ""
            ask_approval(tree, run, call, tools[call.tool], finding)


def _note_marks(tree: Tree, call: ToolCall, finding: Finding) -> None:
    marks = finding.marks
    call.is_notable |= marks.acts
    if marks.stays_inside:
        call.trust = "" if marks.trusted else Trust.WORKSPACE
        tree.home.has_written_untrusted |= marks.acts and call.untrusted
    else:
        call.trust = Trust.TRUSTED if marks.trusted else Trust.UNTRUSTED
    # As it first came to the gate, for dry runs.
    if call.unnamed is None and finding.unnamed:
        call.unnamed = provenance.as_stored(finding.unnamed)


def _is_approved(tree: Tree, call: ToolCall, verdict: Verdict) -> bool:
    approvals = tree.find(InboxItem, call_id=call.id, status=ItemStatus.APPROVED) if call.approved_as else []
    if not approvals:
        return False
    return covers(tree, approvals[-1], call.approved_as, verdict, approvals[-1].voters_now() if verdict.quorums else [])


def _recover(tree: Tree, call: ToolCall, tool: Tool | None) -> None:
    if tool and tool.safe_to_repeat:
        call.status = CallStatus.PENDING
    else:
        settle_as_unknown(tree, call, "The worker stopped while this call was under way.")


def _with_risk_of_repeating(tree: Tree, run: Run, tool: Tool, finding: Finding) -> Finding:
    if tool.safe_to_repeat:
        return finding
    verdict = finding.verdict
    if run.root_id == tree.home.restored_run_id:
        verdict = verdict.also_asking_operator(RESTORED, AFTER_RESTORE)
    if tree.home.has_unknown_calls and _was_cut_off(tree, run, tool, finding.arguments):
        verdict = verdict.also_asking_operator(UNKNOWN_TWIN, AFTER_UNKNOWN)
    for ask in asks_before_repeating:
        verdict = ask(tree, tool, replace(finding, verdict=verdict))
    return replace(finding, verdict=verdict)


def _was_cut_off(tree: Tree, run: Run, tool: Tool, arguments: dict[str, Any]) -> bool:
    # A hand-off starts a new tree of runs with no word from the user, so the trees before it count too.
    turns = Run.objects.filter(transcript_id=run.home_id).order_by("-created_at")[: tree.home.handoffs + 1]
    twins = tree.find(ToolCall, run__root_id__in=turns.values("id"), status__in=OUTCOME_NOT_KNOWN, tool=tool.id)
    return any(twin.started_at and arguments in (twin.arguments, twin.asked_arguments) for twin in twins)
