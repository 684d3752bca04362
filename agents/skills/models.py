import hashlib
import json
from datetime import datetime
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator
from django.db import models, transaction
from django.db.models import Max
from django.urls import reverse
from django.utils import timezone

from agents.models import Agent
from agents.skills import files, limits
from agents.skills.folders import write_skill_file
from primer_site.core.definitions.base import Definition
from primer_site.core.fields import JSONText
from primer_site.core.models import User
from toolsets.access import require_use_of

SETTINGS = ("description", "instructions", "front_matter", "files")


class SkillText(models.Model):
    """What SKILL.md holds, beside the name."""

    description = models.TextField(
        validators=[MaxLengthValidator(limits.MAX_DESCRIPTION_LENGTH)],
        help_text="What it does and when to use it. This is all that an agent sees until it loads the skill.",
    )
    instructions = models.TextField(
        validators=[MaxLengthValidator(limits.MAX_INSTRUCTIONS_LENGTH)],
        help_text="In Markdown. The agent reads this when it loads the skill.",
    )
    front_matter = JSONText(
        default=dict, blank=True, help_text="The other fields of SKILL.md, such as license. They are only kept."
    )

    class Meta:
        abstract = True

    def skill_file(self, name: str) -> str:
        return write_skill_file(name, self.description, self.front_matter, self.instructions)


class Skill(Definition, SkillText):
    id_prefix = "skill"

    files = JSONText(default=dict, blank=True)

    class Meta(Definition.Meta):
        pass

    def __str__(self) -> str:
        return self.id

    def get_absolute_url(self) -> str:
        return reverse("skills:detail", args=[self.id])

    @property
    def agents(self) -> models.QuerySet[Agent]:
        return Agent.objects.filter(skills__overlaps=[self.id])

    def folder(self) -> dict[str, bytes]:
        """Every file by its path, SKILL.md included."""
        others = {path: files.as_bytes(content) for path, content in self.files.items()}
        return {files.SKILL_FILE: self.skill_file(self.id).encode(), **others}

    def clean(self) -> None:
        errors = {}
        if self.instructions and not self.instructions.strip():
            errors["instructions"] = ValidationError("Say what the agent is to do.", "blank")
        self.front_matter = self.front_matter or {}
        if problem := _front_matter_problem(self.front_matter):
            errors["front_matter"] = ValidationError(problem, "unusable")
        try:
            self.files = files.cleaned({} if self.files is None else self.files)
        except ValidationError as error:
            errors["files"] = error
        if errors:
            raise ValidationError(errors)

    @transaction.atomic
    def commit(self, actor: User | None) -> None:
        """Also writes a version if anything changed."""
        if before := None if self._state.adding else self.lock(self.pk):
            # A skill steers an agent as its prompt does.
            for agent in self.agents.only("tools", "collections"):
                require_use_of(agent.reach, actor, "change a skill of an agent that has")
        super().commit(actor)
        if before is None or any(getattr(self, name) != getattr(before, name) for name in SETTINGS):
            SkillVersion.objects.create(
                name=self.id,
                description=self.description,
                instructions=self.instructions,
                front_matter=self.front_matter,
                paths=list(self.files),
                changed_files=None if before and before.files == self.files else self.files,
            )

    def changes_since(self, before: Self | None) -> dict[str, list[Any]]:
        """The audit log and a harness's plan get each file's size and digest, and not what it holds."""
        changes = super().changes_since(before)
        if "files" in changes:
            changes["files"] = [before and _outline(before.files), _outline(self.files)]
        return changes


def _front_matter_problem(fields: Any) -> str:
    if not isinstance(fields, dict) or {"name", "description"} & fields.keys():
        return "Give the fields of the front matter other than name and description, as an object."
    if len(json.dumps(fields, ensure_ascii=False)) > limits.MAX_METADATA_LENGTH:
        return f"The front matter's other fields may have {limits.MAX_METADATA_LENGTH:,} characters."
    return ""


def _outline(stored: dict[str, files.Content]) -> dict[str, str]:
    contents = {path: files.as_bytes(content) for path, content in stored.items()}
    return {path: f"{len(data):,} bytes, {hashlib.sha256(data).hexdigest()[:12]}" for path, data in contents.items()}


class SkillVersion(SkillText):
    """A skill as one edit left it. It outlives the skill, for the sessions that began while it was in force."""

    name = models.CharField(max_length=63)
    created_at = models.DateTimeField(default=timezone.now)
    paths = JSONText(default=list)
    # Null if they are those of the version before, so that an edit of the text does not copy them.
    changed_files = JSONText(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["name", "created_at"])]

    def __str__(self) -> str:
        return f"{self.name} at {self.created_at:%Y-%m-%d %H:%M}"

    @classmethod
    def in_force(cls, names: list[str], moment: datetime) -> models.QuerySet[Self]:
        newest = cls.objects.filter(name__in=names, created_at__lte=moment).values("name").annotate(last=Max("id"))
        return cls.objects.filter(id__in=newest.values("last")).defer("changed_files").order_by("name")

    def with_earlier(self) -> models.QuerySet["SkillVersion"]:
        return SkillVersion.objects.filter(name=self.name, id__lte=self.pk).order_by("-id")

    def read_files(self) -> dict[str, files.Content]:
        return self.with_earlier().filter(changed_files__isnull=False).only("changed_files")[0].changed_files or {}
