"""What an approval does to its call. The call is gated once more first, since much may have changed while it waited."""

import json
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError

from agents.runs.access import OWN_REQUEST
from agents.runs.calls import gating
from agents.runs.calls.context import tools_of
from agents.runs.calls.results import settle
from agents.runs.models import CallStatus, InboxItem, Run, ToolCall
from agents.runs.state import provenance
from agents.runs.state.inbox_items import withdraw_item
from agents.runs.state.moves import kinds
from agents.runs.state.tree import Tree
from agents.runs.state.wakeups import wake
from primer_site.core.errors import Conflict
from primer_site.core.models import Role, User
from toolsets.gate.checks import Action, Attempt, Finding
from toolsets.gate.quorums import from_stored


class Withdrawn(Conflict):
    """The item was closed before the decision applied. It is returned, not raised, until that is committed."""

    code = "withdrawn"


def approve_call(
    tree: Tree, item: InboxItem, person: User, arguments: dict[str, Any] | None
) -> Withdrawn | InboxItem | None:
    """Let the call go on, with `arguments` if they are given, and return None.

    Otherwise it returns the item on which others must still agree, or says why this one was withdrawn.
    """
    if person.username in item.voters:
        raise Conflict("You have already approved this. It waits for someone else.", "already_approved")
    if item.quorums and person in tree.requesters:
        raise PermissionDenied(OWN_REQUEST)
    run, call = tree.get(Run, item.run_id), tree.get(ToolCall, str(item.call_id))
    allowlist = kinds[run.kind].allowlist(tree, run)
    tools = tools_of(tree, run, [call.tool], allowlist.pins, call.id)
    if obstacle := gating.obstacle_to_tool(call.tool, tree.owner, allowlist, tools):
        return _deny(tree, item, person, obstacle)
    is_edit = arguments is not None and _differ(arguments, call.arguments)
    people, asked = ([tree.owner, person], arguments or {}) if is_edit else ([tree.owner], call.arguments)
    (finding,) = gating.examine(tree, run, people, [Attempt(tools[call.tool], asked, call.untrusted)])
    verdict = finding.verdict
    if is_edit:
        _edit(item, call, person, finding)
    elif obstacle := gating.obstacle_in(finding):
        return _deny(tree, item, person, obstacle)
    if gating.covers(tree, item, person.role, verdict, [*item.voters_now(), person]):
        provenance.note_approved(tree, finding.guarded)
        call.status, call.approved_as = CallStatus.PENDING, person.role
        return None
    has_new_reason = not verdict.grounds <= set(item.grounds)
    if is_edit and not has_new_reason:
        withdraw_item(tree, item, f"{person.username} edited its arguments, so it is asked again.", person)
        return gating.ask_approval(tree, run, call, tools[call.tool], finding)
    if not has_new_reason and verdict.quorums and verdict.quorums == from_stored(item.quorums):
        return item
    withdraw_item(
        tree, item, f"It is asked again, for a new reason. {verdict.reason or 'Its policy has changed.'}", person
    )
    gating.ask_approval(tree, run, call, tools[call.tool], finding)
    return Withdrawn(item.reason, "replaced")


def _differ(these: dict[str, Any], those: dict[str, Any]) -> bool:
    # As JSON, since to Python 1 equals true.
    return json.dumps(these, sort_keys=True) != json.dumps(those, sort_keys=True)


def _deny(tree: Tree, item: InboxItem, person: User, obstacle: gating.Obstacle) -> Withdrawn:
    withdraw_item(tree, item, f"The call can no longer be made. {obstacle.text}", person)
    settle(tree.get(ToolCall, str(item.call_id)), obstacle.status, obstacle.text)
    wake(tree.get(Run, item.run_id))
    return Withdrawn(item.reason)


def _edit(item: InboxItem, call: ToolCall, person: User, finding: Finding) -> None:
    verdict = finding.verdict
    if finding.problem:
        raise ValidationError({"arguments": ValidationError(finding.problem, "invalid")})
    if verdict.action == Action.BLOCK:
        detail = f"A policy blocks the call with these arguments. {verdict.reason}".strip()
        raise ValidationError({"arguments": ValidationError(detail, "blocked")})
    needs_operator = verdict.action == Action.ASK and not (verdict.owner_may_approve or verdict.quorums or item.quorums)
    if needs_operator and not person.has_role(Role.OPERATOR):
        raise PermissionDenied("With these arguments, an operator must decide.")
    if call.asked_arguments is None:
        call.asked_arguments = call.arguments
    call.arguments = item.edited_arguments = finding.arguments
    # They agreed to other arguments.
    item.voters = []
    # Whoever wrote the arguments has agreed to what the policy and the guard make of them.
    item.grounds = sorted({*item.grounds, *verdict.grounds_in_arguments})
