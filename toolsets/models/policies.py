from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction

from primer_site.core.db import locks
from primer_site.core.definitions.base import Definition
from primer_site.core.errors import Forbidden
from primer_site.core.fields import GroupList
from primer_site.core.groups.models import Group
from primer_site.core.models import Role, User
from toolsets.contract import SEPARATOR
from toolsets.gate.quorums import MAX_APPROVALS, Quorum
from toolsets.gate.rules import Action, Terms, read_rule, unknown_arguments, validate_rules
from toolsets.guard import known_targets
from toolsets.models.listings import listed_schema
from toolsets.models.servers import StoredToolset, toolset_exists
from toolsets.servers.server import MAX_NAME_LENGTH

EVERY_TOOL = "*"
MAX_APPROVAL_SECONDS = 365 * 24 * 3600


class Approvers(models.TextChoices):
    OPERATORS = "operators", "Operators"
    OWNER = "owner", "The chat's owner, or operators"


class Policy(Definition):
    id_prefix = "policy"

    # Text, since a toolset in code has no row.
    toolset = models.CharField(max_length=63)
    tool = models.CharField(max_length=MAX_NAME_LENGTH)
    rules = models.JSONField(default=list, blank=True)
    otherwise = models.CharField(max_length=5, choices=Action)
    timeout_seconds = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(MAX_APPROVAL_SECONDS)]
    )
    approvers = models.CharField(max_length=9, choices=Approvers, default=Approvers.OPERATORS)
    known_targets = models.JSONField(default=list, blank=True)
    approver_groups = GroupList(help_text="Then only their members decide, and never the person who asked.")
    approvals_needed = models.PositiveSmallIntegerField(
        default=1, blank=True, validators=[MinValueValidator(1), MaxValueValidator(MAX_APPROVALS)]
    )

    class Meta:
        verbose_name_plural = "policies"
        ordering = ["toolset", "tool"]
        constraints = [models.UniqueConstraint(fields=["toolset", "tool"], name="one_policy_per_tool")]

    @property
    def subject(self) -> str:
        return f"every tool of {self.toolset}" if self.tool == EVERY_TOOL else f"{self.toolset}{SEPARATOR}{self.tool}"

    @property
    def terms(self) -> Terms:
        rules = [read_rule(rule) for rule in self.rules]
        owner_may_approve = self.approvers == Approvers.OWNER
        quorum = Quorum(tuple(self.approver_groups), self.approvals_needed or 1)
        otherwise, timeout = Action(self.otherwise), self.timeout_seconds
        return Terms(self.id, rules, otherwise, timeout, owner_may_approve, self.known_targets, quorum)

    @property
    def named_groups(self) -> set[str]:
        return {group for quorum in self.terms.named_quorums for group in quorum.groups}

    @property
    def shortage(self) -> str:
        """Why nobody could satisfy it, or ""."""
        if not (quorums := self.terms.named_quorums):
            return ""
        people = list(User.objects.filter(is_active=True))
        for quorum in quorums:
            if (count := sum(map(quorum.admits, people))) < quorum.count:
                found = {0: "there is nobody", 1: "there is only one"}.get(count, f"there are only {count}")
                return f"It needs {quorum}, and {found} who could approve. Such a call cannot be approved."
        return ""

    def require_editor(self, actor: User | None) -> None:
        """Otherwise an operator could lift the approvers, or put a policy of their own in front of them."""
        if actor is None or actor.has_role(Role.ADMIN):
            return
        stored = self.stored()
        if stored and stored.terms.named_quorums:
            raise Forbidden(f"The policy {self.id} names its approvers, so only an admin may change or delete it.")
        toolsets = {self.toolset, (stored or self).toolset}
        for general in Policy.objects.filter(toolset__in=toolsets, tool=EVERY_TOOL).exclude(pk=self.pk):
            if general.terms.named_quorums:
                raise Forbidden(f"This would win over the policy {general}, which names its approvers. Ask an admin.")

    @transaction.atomic
    def commit(self, actor: User | None) -> None:
        locks.take_definitions()
        self.require_editor(actor)
        super().commit(actor)

    @transaction.atomic
    def remove(self, actor: User | None) -> None:
        locks.take_definitions()
        self.require_editor(actor)
        super().remove(actor)

    @property
    def warning(self) -> str:
        """A policy may come before its tool does, but a misspelt name would gate nothing, or err on every call."""
        if self._names_no_tool:
            return f"{self.toolset} lists no tool named {self.tool}, so this policy applies to nothing yet."
        doubts = enumerate(self.rule_warnings(), 1)
        return " ".join(
            filter(None, [*(doubt and f"Rule {number}: {doubt}" for number, doubt in doubts), self.shortage])
        )

    def rule_warnings(self) -> list[str]:
        """One for each rule, mostly empty."""
        schema = self._schema_of(self.tool) or {}
        unknown = (unknown_arguments(rule.get("when", ""), schema) for rule in self.rules)
        return [f"{self.subject} has no argument named {' or '.join(names)}." if names else "" for names in unknown]

    @property
    def _names_no_tool(self) -> bool:
        return self.tool != EVERY_TOOL and self._schema_of(self.tool) is None

    def clean(self) -> None:
        errors: dict[str, Any] = {}
        self.rules = [] if self.rules is None else self.rules
        self.approvals_needed = 1 if self.approvals_needed is None else self.approvals_needed
        try:
            validate_rules(self.rules)
        except ValidationError as error:
            errors["rules"] = error
        try:
            self.known_targets = known_targets.cleaned([] if self.known_targets is None else self.known_targets)
        except ValidationError as error:
            errors["known_targets"] = error
        if self.toolset and not toolset_exists(self.toolset):
            errors["toolset"] = f"There is no toolset {self.toolset}."
        if problem := self._tool_problem():
            errors["tool"] = problem
        if errors:
            raise ValidationError(errors)

    def _tool_problem(self) -> str:
        if twin := Policy.objects.filter(toolset=self.toolset, tool=self.tool).exclude(pk=self.pk).first():
            return f"The policy {twin} already covers this toolset and tool. Edit that one."
        if self._names_no_tool and EVERY_TOOL in self.tool:
            return "Give one tool's exact name, or * alone for every tool. Patterns are not matched."
        bare = self.tool.removeprefix(self.toolset + SEPARATOR)
        if self._names_no_tool and self._schema_of(bare) is not None:
            return f"Give the name without its toolset: {bare}."
        return ""

    def _schema_of(self, name: str) -> dict[str, Any] | None:
        return listed_schema(f"{self.toolset}{SEPARATOR}{name}")


def policies_on(toolset: StoredToolset) -> list[str]:
    return [f"the policy {policy}" for policy in Policy.objects.filter(toolset=toolset.id)]


def policies_naming(group: Group) -> list[str]:
    return [policy.mention for policy in Policy.objects.all() if group.id in policy.named_groups]


def short_of_approvers() -> list[Policy]:
    return [policy for policy in Policy.objects.all() if policy.shortage]
