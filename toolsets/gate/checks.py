"""The gate that every call passes: its tool's schema, then its policy, then the guard."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.utils.text import Truncator, get_text_list

from primer_site.core.db import fast_rows
from primer_site.core.runtime import time_limits
from toolsets.contract import ANY_CALL, Tool
from toolsets.gate.rules import AFTER_UNTRUSTED, Action, Attempt, Caller, Terms, Verdict, judge
from toolsets.guard.addresses import Address, Kind
from toolsets.guard.arguments import addresses_in
from toolsets.guard.known_targets import is_known
from toolsets.guard.marks import Marks, default_marks
from toolsets.models import EVERY_TOOL, Policy, ToolMark
from toolsets.schemas import validation

__all__ = ["Action", "Attempt", "Caller", "Finding", "Verdict", "examine", "policies_for", "verdict_under"]

CHANGED = "The server has changed this tool's description or schema since it was ticked. Its toolset's page shows how."
TOO_SLOW = "Checking the arguments against the tool's schema and policy took too long. Send fewer or simpler ones."
# Stands for the call itself, where its tool's target is `*`. Nobody can name it.
THE_CALL = Address(Kind.WORDS, "", "")
MAX_VALUES_IN_REASON = 5

# Given addresses, and whether their call only reads, it returns those that nobody has named.
FindUnnamed = Callable[[Sequence[Address], bool], list[Address]]


@dataclass(frozen=True)
class Finding:
    # What the approver and the tool are to get.
    arguments: dict[str, Any]
    verdict: Verdict
    marks: Marks
    # Why the call cannot be made with these arguments, whatever the policy says, or "".
    problem: str = ""
    # The addresses that the guard looks at, those that the policy knows, and those that nobody named.
    addresses: tuple[Address, ...] = ()
    known: frozenset[Address] = frozenset()
    unnamed: tuple[Address, ...] = ()

    @property
    def guarded(self) -> list[Address]:
        """What the guard asks about."""
        return [address for address in self.unnamed if address not in self.known]


def examine(
    attempts: Sequence[Attempt], callers: Sequence[Caller], find_unnamed: FindUnnamed, is_unattended: bool = False
) -> list[Finding]:
    """The calls share one time limit."""
    tools = {each.tool.id: each.tool for each in attempts}
    policies = {tool.id: policies_for(tool.toolset, [tool.name])[tool.name] for tool in tools.values()}
    terms = {tool_id: policy.terms if policy else None for tool_id, policy in policies.items()}
    marks = marks_of(tools.values())
    cases = [(terms[each.tool.id], marks[each.tool.id], each, callers) for each in attempts]
    tasks = [time_limits.Task(partial(_examine, *case), partial(repr, case)) for case in cases]
    findings = []
    for outcome, each in zip(time_limits.compute_all(tasks), attempts, strict=True):
        if isinstance(outcome, time_limits.OutOfTime):
            outcome = Finding(each.arguments, Verdict(Action.BLOCK), marks[each.tool.id], TOO_SLOW)
        elif isinstance(outcome, Exception):
            raise outcome
        findings.append(_guarded(outcome, find_unnamed, is_unattended))
    return findings


def _examine(terms: Terms | None, marks: Marks, attempt: Attempt, callers: Sequence[Caller]) -> Finding:
    arguments, problem = validation.fitted(attempt.tool.input_schema, attempt.arguments)
    if problem:
        return Finding(
            arguments, Verdict(Action.BLOCK), marks, f"The arguments do not fit the tool's schema. {problem}"
        )
    finding = Finding(arguments, verdict_under(terms, replace(attempt, arguments=arguments), callers), marks)
    if not attempt.untrusted or marks.stays_inside:
        return finding
    addresses = addresses_in(attempt.tool, marks, arguments) + ((THE_CALL,) if ANY_CALL in marks.targets else ())
    return replace(finding, addresses=addresses, known=frozenset(known_among(addresses, terms)))


def known_among(addresses: Iterable[Address], terms: Terms | None) -> list[Address]:
    return [address for address in addresses if terms and is_known(address, terms.known_targets)]


def _guarded(finding: Finding, find_unnamed: FindUnnamed, is_unattended: bool) -> Finding:
    values = [address for address in finding.addresses if address != THE_CALL]
    unnamed = find_unnamed(values, not finding.marks.acts) if values else []
    finding = replace(finding, unnamed=(*unnamed, *([THE_CALL] if THE_CALL in finding.addresses else [])))
    return replace(finding, verdict=with_guard(finding.verdict, finding.guarded, is_unattended))


def with_guard(verdict: Verdict, guarded: Sequence[Address], is_unattended: bool) -> Verdict:
    if not guarded:
        return verdict
    values = [f"“{Truncator(address.text).chars(120)}”" for address in guarded[:MAX_VALUES_IN_REASON] if address.text]
    more = [f"{count:,} more"] if (count := len(guarded) - MAX_VALUES_IN_REASON) > 0 else []
    cause = f"nobody on the team named {get_text_list([*values, *more], 'or')}" if values else "this tool can do harm"
    grounds = (f"guard {address.key}" for address in guarded)
    return verdict.also_asking_guard(grounds, f"{AFTER_UNTRUSTED}, and {cause}.", is_unattended)


def verdict_under(terms: Terms | None, attempt: Attempt, callers: Sequence[Caller]) -> Verdict:
    """Before the guard. With no policy the call goes through."""
    verdict, tool = judge(terms, attempt, callers) if terms else Verdict(Action.ALLOW), attempt.tool
    return verdict.also_asking_operator(f"changed {tool.fingerprint}", CHANGED) if tool.has_changed else verdict


def policies_for(toolset: str, names: list[str]) -> dict[str, Policy | None]:
    """The policy that applies to each of these tools. An exact name wins over `*`."""
    written = {each.tool: each for each in fast_rows.find(Policy, toolset=toolset, tool__in=[*names, EVERY_TOOL])}
    return {name: written.get(name) or written.get(EVERY_TOOL) for name in names}


def marks_of(tools: Iterable[Tool]) -> dict[str, Marks]:
    """By tool id, with what admins have corrected."""
    tools = list(tools)
    rows = fast_rows.find(
        ToolMark, toolset__in={each.toolset for each in tools}, tool__in={each.name for each in tools}
    )
    corrections = {(row.toolset, row.tool): row for row in rows}
    return {tool.id: default_marks(_corrected(tool, corrections.get((tool.toolset, tool.name)))) for tool in tools}


def _corrected(tool: Tool, row: ToolMark | None) -> Tool:
    if row is None:
        return tool
    return replace(
        tool,
        trusted=tool.trusted if row.trusted is None else row.trusted,
        acts=tool.acts if row.acts is None else row.acts,
        targets=tool.targets if row.targets is None else tuple(row.targets),
        # An admin who gives a built-in tool targets wants it guarded.
        stays_inside=tool.stays_inside and not row.targets,
    )
