"""What a policy's rules are, and how they judge a call. Nothing here reads the database."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import TextChoices

from primer_site.core import cel

MAX_RULES = 50
MAX_REASON_LENGTH = 500
VARIABLES = ("args", "tool", "toolset", "agent", "user", "role")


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


def judge(terms: Terms, toolset: str, tool: str, arguments: dict[str, Any], callers: Sequence[Caller]) -> Verdict:
    """Judge the call as each person, and as each agent in the chain. The strictest verdict stands."""
    call = {"args": arguments, "tool": tool, "toolset": toolset}
    verdicts = (
        _first_match(terms, call | {"user": caller.username, "role": str(caller.role), "agent": agent})
        for caller in callers
        for agent in caller.agents or ("",)
    )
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
            doubt = doubt or Verdict(Action.ASK, reason, rule.when, terms.policy_id, terms.timeout_seconds)
    return doubt if doubt and deciding.action != Action.BLOCK else _verdict(terms, deciding)


def _verdict(terms: Terms, rule: Rule) -> Verdict:
    owner_may_approve = terms.owner_may_approve and rule.action == Action.ASK
    return Verdict(rule.action, rule.reason, rule.when, terms.policy_id, terms.timeout_seconds, owner_may_approve)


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
