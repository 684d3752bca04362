from typing import Any, Self

from django.core.exceptions import ValidationError
from django.db import models, transaction

from primer_site.core.db import locks
from primer_site.core.definitions.base import Definition
from primer_site.core.models import User
from toolsets.contract import ANY_CALL, SEPARATOR
from toolsets.guard.marks import has_argument
from toolsets.models.listings import listed_schema
from toolsets.models.servers import toolset_exists
from toolsets.servers.server import MAX_NAME_LENGTH

MAX_TARGETS = 100


class ToolMark(Definition):
    """An admin's correction of a tool's marks. A field that is null keeps the tool's own mark."""

    id_prefix = "mark"

    # Text, since a toolset in code has no row.
    toolset = models.CharField(max_length=63)
    tool = models.CharField(max_length=MAX_NAME_LENGTH)
    trusted = models.BooleanField(null=True, blank=True)
    acts = models.BooleanField(null=True, blank=True)
    targets = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["toolset", "tool"]
        constraints = [models.UniqueConstraint(fields=["toolset", "tool"], name="one_mark_per_tool")]

    @classmethod
    def of(cls, toolset: str, tool: str) -> Self:
        """The stored one, or else a new one."""
        return cls.objects.filter(toolset=toolset, tool=tool).first() or cls(toolset=toolset, tool=tool)

    @classmethod
    @transaction.atomic
    def correct(cls, toolset: str, tool: str, actor: User, **marks: Any) -> None:
        locks.take_definitions()
        row = cls.of(toolset, tool)
        for name, value in marks.items():
            setattr(row, name, value)
        row.commit(actor)

    def clean(self) -> None:
        if self.toolset and not toolset_exists(self.toolset):
            raise ValidationError({"toolset": f"There is no toolset {self.toolset}."})
        if self.targets is not None and (problem := self._targets_problem()):
            raise ValidationError({"targets": problem})

    def _targets_problem(self) -> str:
        targets = self.targets
        if not isinstance(targets, list) or not all(isinstance(each, str) and each for each in targets):
            return 'Give a list of arguments, or ["*"] for any call.'
        if len(targets) > MAX_TARGETS:
            return f"A tool may have {MAX_TARGETS} targets."
        tool_id = f"{self.toolset}{SEPARATOR}{self.tool}"
        schema = listed_schema(tool_id)
        unknown = [each for each in targets if each != ANY_CALL and schema and not has_argument(schema, each)]
        return f"{tool_id} has no argument named {unknown[0][:200]}." if unknown else ""


def forget_marks(instance: Definition, **signal: Any) -> None:
    """A later toolset with the same id must not be trusted for this one's sake."""
    ToolMark.objects.filter(toolset=instance.id).delete()
