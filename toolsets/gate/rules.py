"""What a policy's rules are, and how they judge a call. Judging reads no database."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import TextChoices

from primer_site.core.fields import groups_problem
from primer_site.core.formats import cel
from toolsets.contract import Tool
from toolsets.gate.quorums import MAX_APPROVALS, ONE_OPERATOR, Quorum, merged

MAX_RULES = 50
MAX_REASON_LENGTH = 500
# How the guard's reason begins.
AFTER_UNTRUSTED = "The agent has read text that a stranger could have written"
VARIABLES = ("args", "tool", "toolset", "agent", "user", "role", "groups", "end_user", "untrusted")
RULE_FIELDS = ("when", "action", "reason", "approver_groups", "approvals_needed")


class Action(TextChoices):
    ALLOW = "allow"
    ASK = "ask"
    BLOCK = "block"


@dataclass(frozen=True)
class Rule:
    when: str
    action: Action
    reason: str = ""
    # Where these are not set, the policy's own apply.
    approver_groups: tuple[str, ...] = ()
    approvals_needed: int | None = None


@dataclass(frozen=True)
class Terms:
    """A policy, as far as judging goes."""

    policy_id: str
    rules: Sequence[Rule]
    otherwise: Action
    timeout_seconds: int | None = None
    owner_may_approve: bool = False
    known_targets: Sequence[str] = ()
    quorum: Quorum = ONE_OPERATOR

    def quorum_of(self, rule: Rule) -> Quorum:
        return Quorum(rule.approver_groups or self.quorum.groups, rule.approvals_needed or self.quorum.count)

    @property
    def named_quorums(self) -> tuple[Quorum, ...]:
        """Each that the policy or a rule may ask for, beyond the one operator of an ordinary approval."""
        asked = (self.quorum_of(rule) for rule in self.rules if rule.action == Action.ASK)
        return tuple(sorted({self.quorum, *asked} - {ONE_OPERATOR}))


@dataclass(frozen=True)
class Caller:
    username: str
    role: str
    # The calling agent and each agent above it. Empty when no agent makes the call.
    agents: tuple[str, ...]
    groups: Sequence[str] = ()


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
    # Where approvers are named, all who must agree. With none, one approval is enough.
    quorums: tuple[Quorum, ...] = ()

    def needing(self, quorums: Iterable[Quorum]) -> "Verdict":
        needed = merged([*self.quorums, *quorums])
        if needed in ((), (ONE_OPERATOR,)):
            return self
        has_operators = any(not quorum.groups for quorum in needed)
        return replace(self, quorums=needed, owner_may_approve=False, operators_may_approve=has_operators)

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
        asking = replace(before, reason=reason, grounds=before.grounds | {ground})
        return replace(asking, owner_may_approve=False, operators_may_approve=True).needing([ONE_OPERATOR])


@dataclass(frozen=True)
class Attempt:
    """A call that a model, or a graph's node, asks for."""

    tool: Tool
    arguments: dict[str, Any]
    # Whoever chose it had read untrusted text.
    untrusted: bool = False
    # The customer for whom its conversation runs, or "".
    end_user: str = ""


def judge(terms: Terms, attempt: Attempt, callers: Sequence[Caller]) -> Verdict:
    """Judge the call as each person, and as each agent in the chain. The strictest stands, with all their approvers."""
    tool = attempt.tool
    call = {"args": attempt.arguments, "tool": tool.name, "toolset": tool.toolset, "untrusted": attempt.untrusted}
    call["end_user"] = attempt.end_user
    verdicts = [
        _first_match(
            terms,
            call | {"user": caller.username, "role": str(caller.role), "groups": list(caller.groups), "agent": agent},
        )
        for caller in callers
        for agent in caller.agents or ("",)
    ]
    strictest = max(verdicts, key=_strictness)
    if strictest.action != Action.ASK:
        return strictest
    asking = [each for each in verdicts if each.action == Action.ASK and not each.owner_may_approve]
    return strictest.needing(quorum for each in asking for quorum in each.quorums or [ONE_OPERATOR])


def _strictness(verdict: Verdict) -> tuple[int, bool, int]:
    people = sum(quorum.count for quorum in verdict.quorums)
    return Action.values.index(verdict.action), not verdict.owner_may_approve, people


def _first_match(terms: Terms, variables: dict[str, Any]) -> Verdict:
    """A rule that cannot be evaluated is passed over. The call then asks an operator, unless what follows blocks it."""
    errors, deciding = [], Rule("", terms.otherwise)
    for rule in terms.rules:
        try:
            if cel.holds(rule.when, variables):
                deciding = rule
                break
        except cel.CelError as error:
            errors.append((rule, error))
    if not errors or deciding.action == Action.BLOCK:
        return _verdict(terms, deciding)
    (first, cause), named = errors[0], terms.named_quorums
    reason = f"A rule could not be evaluated, so an operator {'must agree too' if named else 'decides'}. {cause}"
    grounds = frozenset({f"error {first.when}"})
    doubt = Verdict(Action.ASK, reason, first.when, terms.policy_id, terms.timeout_seconds, grounds=grounds)
    # Any of the rules that erred may have held, so an error never gets a call past their approvers.
    possible = [
        terms.quorum_of(each) for each in (deciding, *(rule for rule, _ in errors)) if each.action == Action.ASK
    ]
    strictest = [quorum for quorum in named if quorum.count == max(each.count for each in named)]
    return doubt.needing([ONE_OPERATOR, *possible, *strictest])


def _verdict(terms: Terms, rule: Rule) -> Verdict:
    verdict = Verdict(rule.action, rule.reason, rule.when, terms.policy_id, terms.timeout_seconds)
    if rule.action != Action.ASK:
        return verdict
    asking = replace(verdict, owner_may_approve=terms.owner_may_approve, grounds=frozenset({f"rule {rule.when}"}))
    return asking.needing([terms.quorum_of(rule)])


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
    groups = tuple(sorted(set(rule.get("approver_groups") or ())))
    return Rule(rule["when"], Action(rule["action"]), rule.get("reason") or "", groups, rule.get("approvals_needed"))


def unknown_arguments(when: str, schema: dict[str, Any]) -> list[str]:
    """The arguments that a condition reads and the schema does not name. Such a rule errs on every call."""
    if not isinstance(named := schema.get("properties"), dict) or schema.keys() & {"$ref", "allOf", "anyOf", "oneOf"}:
        return []
    return sorted(set(cel.fields_named(when, "args")) - {"", *named})


def rule_problem(rule: Any) -> str:
    if not isinstance(rule, dict):
        return "A rule is an object with when, action and optionally reason."
    if unknown := rule.keys() - set(RULE_FIELDS):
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
    return _approvers_problem(rule)


def _approvers_problem(rule: dict[str, Any]) -> str:
    groups, count = rule.get("approver_groups"), rule.get("approvals_needed")
    if count is not None and (type(count) is not int or not 1 <= count <= MAX_APPROVALS):
        return f"The approvals needed must be a whole number from 1 to {MAX_APPROVALS}."
    if groups and rule["action"] != Action.ASK:
        return "Only a rule that asks has approvers."
    return "" if groups is None else groups_problem(groups)
