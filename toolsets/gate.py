"""The gate that every call passes."""

from typing import Any

from primer_site.core import rows
from toolsets.contract import Tool
from toolsets.models import EVERY_TOOL, Policy
from toolsets.rules import Action, Caller, Verdict, judge

__all__ = ["Action", "Caller", "Verdict", "check", "policies_for"]


def check(tool: Tool, arguments: dict[str, Any], caller: Caller) -> Verdict:
    """Allow, block or ask. With no policy the call goes through."""
    policy = policies_for(tool.toolset, [tool.name])[tool.name]
    if policy is None:
        return Verdict(Action.ALLOW)
    return judge(policy.terms, tool.toolset, tool.name, arguments, caller)


def policies_for(toolset: str, names: list[str]) -> dict[str, Policy | None]:
    """The policy that applies to each of these tools. An exact name wins over `*`."""
    written = {each.tool: each for each in rows.find(Policy, toolset=toolset, tool__in=[*names, EVERY_TOOL])}
    return {name: written.get(name) or written.get(EVERY_TOOL) for name in names}
