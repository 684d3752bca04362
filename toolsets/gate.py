"""The gate that every call passes."""

from typing import Any

from toolsets.contract import Tool
from toolsets.models import EVERY_TOOL, Policy
from toolsets.rules import Action, Caller, Verdict, judge

__all__ = ["Action", "Caller", "Verdict", "check"]


def check(tool: Tool, arguments: dict[str, Any], caller: Caller) -> Verdict:
    """Allow, block or ask. With no policy the call goes through."""
    policies = {
        each.tool: each for each in Policy.objects.filter(toolset=tool.toolset, tool__in=[tool.name, EVERY_TOOL])
    }
    policy = policies.get(tool.name) or policies.get(EVERY_TOOL)
    if policy is None:
        return Verdict(Action.ALLOW)
    return judge(policy.terms, tool.toolset, tool.name, arguments, caller)
