"""What a policy that is not saved would do to recent calls. The gate judges them, and nothing runs."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q, QuerySet

from agents.runs.calls.gating import BLOCKED
from agents.runs.models import CallStatus, InboxItem, ItemKind, ToolCall
from agents.runs.state import provenance
from agents.runs.state.moves import REPLAY
from primer_site.core import access
from primer_site.core.models import Role, User
from primer_site.core.runtime import time_limits
from toolsets.contract import SEPARATOR, Tool
from toolsets.gate import checks
from toolsets.gate.checks import Action, Attempt, Caller
from toolsets.gate.rules import Terms, Verdict
from toolsets.models import EVERY_TOOL, Policy

RECENT_CALLS = 200


@dataclass(frozen=True)
class Change:
    tool: str
    created_at: datetime
    before: Action
    after: Action
    rule: str
    # An admin's dry run covers private calls too. These then stay empty: a rule's error can quote an argument.
    reason: str = ""
    user: str | None = None
    arguments: dict[str, Any] | None = None


@dataclass(frozen=True)
class DryRun:
    calls: int
    allowed: int
    asked: int
    blocked: int
    # Of the tool's recent calls, those that the reader may not see. Even a count would tell what a rule found in them.
    left_out: int
    changes: list[Change]


def dry_run(draft: Policy, reader: User) -> DryRun:
    """`draft` has valid rules."""
    gated = _gated_calls(draft, reader)
    covered = gated if reader.has_role(Role.ADMIN) else gated.filter(in_sight=True)
    calls = list(
        covered.select_related("run__user", "run__home").defer("result", "images", "run__output")[:RECENT_CALLS]
    )
    left_out = 0 if covered is gated else list(gated.values_list("in_sight", flat=True)[:RECENT_CALLS]).count(False)
    try:
        with time_limits.time_limit():
            actions, changes = _judge(draft, calls)
    except time_limits.OutOfTime:
        raise ValidationError({"rules": "These rules take too long to try on the recent calls."}) from None
    return DryRun(len(calls), actions[Action.ALLOW], actions[Action.ASK], actions[Action.BLOCK], left_out, changes)


def _judge(draft: Policy, calls: list[Any]) -> tuple[Counter[Action], list[Change]]:
    names = {call.tool: call.tool.partition(SEPARATOR)[2] for call in calls}
    policies = checks.policies_for(draft.toolset, list(names.values()))
    saved, drafted = {name: policy.terms if policy else None for name, policy in policies.items()}, draft.terms
    actions: Counter[Action] = Counter()
    changes = []
    for call in calls:
        tool, user = Tool(draft.toolset, names[call.tool], "", {}), call.run.user
        arguments = call.arguments if call.asked_arguments is None else call.asked_arguments
        attempt, caller = (
            Attempt(tool, arguments, call.untrusted, call.run.home.end_user),
            Caller(user.username, user.role, tuple(call.run.chain), user.group_ids),
        )
        before, after = (_verdict(terms, attempt, caller, call) for terms in (saved[tool.name], drafted))
        actions[after.action] += 1
        if before.action != after.action:
            private = (after.reason, user.username, arguments) if call.in_sight else ()
            changes.append(Change(call.tool, call.created_at, before.action, after.action, after.rule, *private))
    return actions, changes


def _verdict(terms: Terms | None, attempt: Attempt, caller: Caller, call: ToolCall) -> Verdict:
    unnamed = provenance.as_addresses(call.unnamed)
    known = set(checks.known_among(unnamed, terms))
    guarded = [address for address in unnamed if address not in known]
    return checks.with_guard(checks.verdict_under(terms, attempt, [caller]), guarded, is_unattended=False)


def _gated_calls(draft: Policy, reader: User) -> QuerySet[Any]:
    """Newest first. A call is `in_sight` if the reader may view its run, or it came to their inbox."""
    prefix = draft.toolset + SEPARATOR
    if draft.tool == EVERY_TOOL:
        own_policy = Policy.objects.filter(toolset=draft.toolset).exclude(pk=draft.pk).values_list("tool", flat=True)
        covered = Q(tool__startswith=prefix) & ~Q(tool__in=[prefix + name for name in own_policy])
    else:
        covered = Q(tool=prefix + draft.tool)
    cards = InboxItem.objects.filter(call=OuterRef("pk"), kind=ItemKind.APPROVAL)
    in_sight = access.condition(reader, access.VIEW, ToolCall) | Exists(access.restrict(cards, reader))
    reached_gate = Q(started_at__isnull=False) | Exists(cards) | Q(status=CallStatus.DENIED, result__startswith=BLOCKED)
    calls = ToolCall.objects.filter(covered, reached_gate).exclude(run__kind=REPLAY)
    return calls.annotate(in_sight=ExpressionWrapper(in_sight, BooleanField())).order_by("-created_at")
