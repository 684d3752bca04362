"""The gate that every call passes: first its tool's schema, then its policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from primer_site.core.db import fast_rows
from primer_site.core.runtime import time_limits
from toolsets.contract import Tool
from toolsets.gate.rules import Action, Caller, Terms, Verdict, judge
from toolsets.models import EVERY_TOOL, Policy
from toolsets.schemas import validation

__all__ = ["Action", "Caller", "Finding", "Verdict", "examine", "policies_for", "verdict_under"]

CHANGED = "The server has changed this tool's description or schema since it was ticked. Its toolset's page shows how."
TOO_SLOW = "Checking the arguments against the tool's schema and policy took too long. Send fewer or simpler ones."


@dataclass(frozen=True)
class Finding:
    # What the approver and the tool are to get.
    arguments: dict[str, Any]
    verdict: Verdict
    # Why the call cannot be made with these arguments, whatever the policy says, or "".
    problem: str = ""


def examine(calls: Sequence[tuple[Tool, dict[str, Any]]], callers: Sequence[Caller]) -> list[Finding]:
    """The calls share one time limit."""
    tools = {tool.id: tool for tool, _ in calls}
    policies = {tool.id: policies_for(tool.toolset, [tool.name])[tool.name] for tool in tools.values()}
    terms = {tool_id: policy.terms if policy else None for tool_id, policy in policies.items()}
    cases = [(terms[tool.id], tool, arguments, callers) for tool, arguments in calls]
    outcomes = time_limits.compute_all(
        [time_limits.Task(partial(_examine, *case), partial(repr, case)) for case in cases]
    )
    return [_finding(outcome, arguments) for outcome, (_, arguments) in zip(outcomes, calls, strict=True)]


def _examine(terms: Terms | None, tool: Tool, arguments: dict[str, Any], callers: Sequence[Caller]) -> Finding:
    arguments, problem = validation.fitted(tool.input_schema, arguments)
    if problem:
        return Finding(arguments, Verdict(Action.BLOCK), f"The arguments do not fit the tool's schema. {problem}")
    return Finding(arguments, verdict_under(terms, tool, arguments, callers))


def _finding(outcome: Finding | Exception, arguments: dict[str, Any]) -> Finding:
    if isinstance(outcome, time_limits.OutOfTime):
        return Finding(arguments, Verdict(Action.BLOCK), TOO_SLOW)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def verdict_under(terms: Terms | None, tool: Tool, arguments: dict[str, Any], callers: Sequence[Caller]) -> Verdict:
    """With no policy the call goes through."""
    verdict = judge(terms, tool.toolset, tool.name, arguments, callers) if terms else Verdict(Action.ALLOW)
    return verdict.also_asking_operator(f"changed {tool.fingerprint}", CHANGED) if tool.has_changed else verdict


def policies_for(toolset: str, names: list[str]) -> dict[str, Policy | None]:
    """The policy that applies to each of these tools. An exact name wins over `*`."""
    written = {each.tool: each for each in fast_rows.find(Policy, toolset=toolset, tool__in=[*names, EVERY_TOOL])}
    return {name: written.get(name) or written.get(EVERY_TOOL) for name in names}
