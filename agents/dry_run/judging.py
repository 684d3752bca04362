"""What a policy that is not saved would do to recent calls. The gate judges them, and nothing runs."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q

from agents.runs.gating import BLOCKED
from agents.runs.models import CallStatus, InboxItem, ItemKind, ToolCall
from agents.runs.moves import REPLAY
from primer_site.core import access
from primer_site.core.models import User
from toolsets import gate
from toolsets.contract import SEPARATOR, Tool
from toolsets.gate import Action, Caller
from toolsets.models import EVERY_TOOL, Policy

RECENT_CALLS = 200


@dataclass(frozen=True)
class Change:
    tool: str
    created_at: datetime
    before: Action
    after: Action
    rule: str
    # These stay empty for a call that the reader may not see. A rule's error can quote an argument.
    reason: str = ""
    user: str | None = None
    arguments: dict[str, Any] | None = None


@dataclass(frozen=True)
class DryRun:
    calls: int
    allowed: int
    asked: int
    blocked: int
    changes: list[Change]


def dry_run(draft: Policy, reader: User) -> DryRun:
    """`draft` has valid rules."""
    calls = _recent_calls(draft, reader)
    names = {call.tool: call.tool.partition(SEPARATOR)[2] for call in calls}
    saved = gate.policies_for(draft.toolset, list(names.values()))
    actions: Counter[Action] = Counter()
    changes = []
    for call in calls:
        tool, user = Tool(draft.toolset, names[call.tool], "", {}), call.run.user
        arguments = call.arguments if call.asked_arguments is None else call.asked_arguments
        asked = tool, arguments, [Caller(user.username, user.role, tuple(call.run.chain))]
        before, after = gate.verdict_under(saved[tool.name], *asked), gate.verdict_under(draft, *asked)
        actions[after.action] += 1
        if before.action != after.action:
            private = (after.reason, user.username, arguments) if call.in_sight or call.was_asked else ()
            changes.append(Change(call.tool, call.created_at, before.action, after.action, after.rule, *private))
    return DryRun(len(calls), actions[Action.ALLOW], actions[Action.ASK], actions[Action.BLOCK], changes)


def _recent_calls(draft: Policy, reader: User) -> list[Any]:
    prefix = draft.toolset + SEPARATOR
    if draft.tool == EVERY_TOOL:
        own_policy = Policy.objects.filter(toolset=draft.toolset).exclude(pk=draft.pk).values_list("tool", flat=True)
        covered = Q(tool__startswith=prefix) & ~Q(tool__in=[prefix + name for name in own_policy])
    else:
        covered = Q(tool=prefix + draft.tool)
    calls = ToolCall.objects.filter(covered).annotate(
        was_asked=Exists(InboxItem.objects.filter(call=OuterRef("pk"), kind=ItemKind.APPROVAL)),
        in_sight=ExpressionWrapper(access.condition(reader, access.VIEW, ToolCall), BooleanField()),
    )
    reached_gate = (
        Q(started_at__isnull=False) | Q(was_asked=True) | Q(status=CallStatus.DENIED, result__startswith=BLOCKED)
    )
    real = calls.filter(reached_gate).exclude(run__kind=REPLAY).select_related("run__user")
    return list(real.defer("result", "images", "run__output").order_by("-created_at")[:RECENT_CALLS])
