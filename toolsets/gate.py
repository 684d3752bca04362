"""The gate that every call passes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from primer_site.core import rows
from toolsets.contract import Tool
from toolsets.models import EVERY_TOOL, Policy
from toolsets.rules import Action, Caller, Verdict, judge

__all__ = ["Action", "Caller", "Verdict", "check", "policies_for", "verdict_under"]

CHANGED = "The server has changed this tool's description or schema since it was ticked. Its toolset's page shows how."


def check(tool: Tool, arguments: dict[str, Any], callers: Sequence[Caller]) -> Verdict:
    """Allow, block or ask."""
    return verdict_under(policies_for(tool.toolset, [tool.name])[tool.name], tool, arguments, callers)


def verdict_under(policy: Policy | None, tool: Tool, arguments: dict[str, Any], callers: Sequence[Caller]) -> Verdict:
    """With no policy the call goes through."""
    verdict = judge(policy.terms, tool.toolset, tool.name, arguments, callers) if policy else Verdict(Action.ALLOW)
    if tool.has_changed and verdict.action != Action.BLOCK:
        reason = f"{CHANGED} {verdict.reason}".strip()
        return replace(verdict, action=Action.ASK, reason=reason, owner_may_approve=False)
    return verdict


def policies_for(toolset: str, names: list[str]) -> dict[str, Policy | None]:
    """The policy that applies to each of these tools. An exact name wins over `*`."""
    written = {each.tool: each for each in rows.find(Policy, toolset=toolset, tool__in=[*names, EVERY_TOOL])}
    return {name: written.get(name) or written.get(EVERY_TOOL) for name in names}
