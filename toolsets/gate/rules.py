"""What a policy's rules are, and how they judge a call. Nothing here reads the database."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import TextChoices

from primer_site.core.formats import cel
from toolsets.contract import Tool

MAX_RULES = 50
MAX_REASON_LENGTH = 500
# How the guard's reason begins.
AFTER_UNTRUSTED = "The agent has read text that a stranger could have written"
VARIABLES = ("args", "tool", "toolset", "agent", "user", "role", "untrusted")


class Action(TextChoices):
    ALLOW = "allow"
    ASK = "ask"
    BLOCK = "block"


@dataclass(frozen=True)
class Rule:
    when: str
    action: Action
    reason: str = ""


@dataclass(frozen=True)
class Terms:
    """A policy, as far as judging goes."""

    policy_id: str
    rules: Sequence[Rule]
    otherwise: Action
    timeout_seconds: int | None = None
    owner_may_approve: bool = False
    known_targets: Sequence[str] = ()


@dataclass(frozen=True)
class Caller:
    username: str
    role: str
    # The calling agent and each agent above it. Empty when no agent makes the call.
    agents: tuple[str, ...]


@dataclass(frozen=True)
class Verdict:
    action: Action
    reason: str = ""
    # The CEL text that decided, or "" when none did.
    rule: str = ""
    policy_id: str = ""
    timeout_seconds: int | None = None
    owner_may_approve: bool = False
    # False where only the guard asks, in a private conversation.
    operators_may_approve: bool = True
    # A key for each reason to ask. An approval covers the call only while no new one has come.
    grounds: frozenset[str] = frozenset()

    @property
    def grounds_in_arguments(self) -> set[str]:
        return {ground for ground in self.grounds if ground.startswith(("rule ", "error ", "guard "))}

    def also_asking_guard(self, grounds: Iterable[str], reason: str, is_unattended: bool) -> "Verdict":
        """Where a policy asks too, its approvers decide. Otherwise the run's user does, or operators for a trigger."""
        if self.action == Action.BLOCK:
            return self
        alone = Verdict(
            Action.ASK,
            timeout_seconds=self.timeout_seconds,
            owner_may_approve=not is_unattended,
            operators_may_approve=is_unattended,
        )
        before = self if self.action == Action.ASK else alone
        return replace(before, reason=f"{before.reason} {reason}".strip(), grounds=before.grounds.union(grounds))

    def also_asking_operator(self, ground: str, reason: str) -> "Verdict":
        if self.action == Action.BLOCK:
            return self
        before = self if self.action == Action.ASK else Verdict(Action.ASK, timeout_seconds=self.timeout_seconds)
        reason = f"{reason} {before.reason}".strip()
        deciders = {"owner_may_approve": False, "operators_may_approve": True}
        return replace(before, reason=reason, grounds=before.grounds | {ground}, **deciders)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Attempt:
    """A call that a model, or a graph's node, asks for."""

    tool: Tool
    arguments: dict[str, Any]
    # Whoever chose it had read untrusted text.
    untrusted: bool = False


def judge(terms: Terms, attempt: Attempt, callers: Sequence[Caller]) -> Verdict:
    """Judge the call as each person, and as each agent in the chain. The strictest verdict stands."""
    tool = attempt.tool
    call = {"args": attempt.arguments, "tool": tool.name, "toolset": tool.toolset, "untrusted": attempt.untrusted}
    verdicts = [
        _first_match(terms, call | {"user": caller.username, "role": str(caller.role), "agent": agent})
        for caller in callers
        for agent in caller.agents or ("",)
    ]
    return max(verdicts, key=lambda verdict: (Action.values.index(verdict.action), not verdict.owner_may_approve))


def _first_match(terms: Terms, variables: dict[str, Any]) -> Verdict:
    """A rule that cannot be evaluated is passed over. The call then asks an operator, unless what follows blocks it."""
    doubt, deciding = None, Rule("", terms.otherwise)
    for rule in terms.rules:
        try:
            if cel.holds(rule.when, variables):
                deciding = rule
                break
        except cel.CelError as error:
            reason = f"A rule could not be evaluated, so an operator decides. {error}"
            asking = _verdict(terms, Rule(rule.when, Action.ASK, reason))
            doubt = doubt or replace(asking, owner_may_approve=False, grounds=frozenset({f"error {rule.when}"}))
    return doubt if doubt and deciding.action != Action.BLOCK else _verdict(terms, deciding)


def _verdict(terms: Terms, rule: Rule) -> Verdict:
    verdict = Verdict(rule.action, rule.reason, rule.when, terms.policy_id, terms.timeout_seconds)
    if rule.action != Action.ASK:
        return verdict
    return replace(verdict, owner_may_approve=terms.owner_may_approve, grounds=frozenset({f"rule {rule.when}"}))


def validate_rules(rules: Any) -> None:
    """Check rules as they were written. Raises a ValidationError that names each bad one by its number."""
    if not isinstance(rules, list):
        raise ValidationError("Give a list of rules, each with when, action and optionally reason.")
    if len(rules) > MAX_RULES:
        raise ValidationError(f"A policy may have {MAX_RULES} rules, and this one has {len(rules)}.")
    problems = [f"Rule {number}: {problem}" for number, rule in enumerate(rules, 1) if (problem := rule_problem(rule))]
    if problems:
        raise ValidationError(problems)


def read_rule(rule: dict[str, Any]) -> Rule:
    return Rule(rule["when"], Action(rule["action"]), rule.get("reason") or "")


def unknown_arguments(when: str, schema: dict[str, Any]) -> list[str]:
    """The arguments that a condition reads and the schema does not name. Such a rule errs on every call."""
    if not isinstance(named := schema.get("properties"), dict) or schema.keys() & {"$ref", "allOf", "anyOf", "oneOf"}:
        return []
    return sorted(set(cel.fields_named(when, "args")) - {"", *named})


def rule_problem(rule: Any) -> str:
    if not isinstance(rule, dict):
        return "A rule is an object with when, action and optionally reason."
    if unknown := rule.keys() - {"when", "action", "reason"}:
        return f"Unknown field '{min(unknown)}'."
    if rule.get("action") not in Action.values:
        return "The action must be allow, ask or block."
    reason = rule.get("reason")
    if reason is not None and (not isinstance(reason, str) or len(reason) > MAX_REASON_LENGTH):
        return f"The reason must be text of at most {MAX_REASON_LENGTH} characters."
    if not isinstance(rule.get("when"), str) or not rule["when"].strip():
        return "Write a condition for when, such as args.amount > 100."
    if "\0" in f"{rule['when']}{reason}":
        return "A rule cannot hold a NUL character."
    try:
        cel.check(rule["when"], VARIABLES)
    except cel.CelError as error:
        return str(error)
    return ""
