from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from primer_site.core.definitions import Definition, users_of
from toolsets import registry
from toolsets.contract import SEPARATOR
from toolsets.mcp.server import MAX_NAME_LENGTH
from toolsets.models.servers import McpTool, McpToolset
from toolsets.rules import Action, Terms, read_rule, validate_rules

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
        return Terms(self.id, rules, Action(self.otherwise), self.timeout_seconds, self.approvers == Approvers.OWNER)

    @property
    def warning(self) -> str:
        """A policy may come before its tool does, but a misspelt name would gate nothing."""
        if self.tool == EVERY_TOOL or self._is_listed(self.tool):
            return ""
        return f"{self.toolset} lists no tool named {self.tool}, so this policy applies to nothing yet."

    def clean(self) -> None:
        errors: dict[str, Any] = {}
        self.rules = [] if self.rules is None else self.rules
        try:
            validate_rules(self.rules)
        except ValidationError as error:
            errors["rules"] = error
        in_code = self.toolset in registry.RESERVED_IDS | registry.ids()
        if self.toolset and not in_code and not McpToolset.objects.filter(pk=self.toolset).exists():
            errors["toolset"] = f"There is no toolset {self.toolset}."
        if problem := self._tool_problem():
            errors["tool"] = problem
        if errors:
            raise ValidationError(errors)

    def _tool_problem(self) -> str:
        if twin := Policy.objects.filter(toolset=self.toolset, tool=self.tool).exclude(pk=self.pk).first():
            return f"The policy {twin} already covers this toolset and tool. Edit that one."
        if self.warning and EVERY_TOOL in self.tool:
            return "Give one tool's exact name, or * alone for every tool. Patterns are not matched."
        if self.warning and self._is_listed(bare := self.tool.removeprefix(self.toolset + SEPARATOR)):
            return f"Give the name without its toolset: {bare}."
        return ""

    def _is_listed(self, name: str) -> bool:
        tool_id = f"{self.toolset}{SEPARATOR}{name}"
        return bool(registry.find(tool_id)) or McpTool.objects.filter(pk=tool_id).exists()


def _policies_on(toolset: McpToolset) -> list[str]:
    return [f"the policy {policy}" for policy in Policy.objects.filter(toolset=toolset.id)]


users_of[McpToolset].append(_policies_on)
