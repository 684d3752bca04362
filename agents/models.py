from contextlib import suppress
from datetime import datetime
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.text import capfirst

from agents import limits, validation
from agents.providers.models import Provider
from primer_site.core import audit
from primer_site.core.definitions.base import VersionedDefinition
from primer_site.core.errors import Conflict
from primer_site.core.fields import GroupList, IdList, JSONText
from primer_site.core.models import Role, User
from toolsets import catalog
from toolsets.access import COLLECTION, require_use_of

# What a version records, in the order of the form.
SETTINGS = (
    "name",
    "description",
    "starters",
    "provider",
    "model",
    "fallbacks",
    "tools",
    "collections",
    "skills",
    "system_prompt",
    "compaction_prompt",
    "temperature",
    "reasoning_effort",
    "output_schema",
    "max_output_tokens",
    "max_tool_rounds",
    "min_role",
    "groups",
)
DEFAULT_TOOL_ROUNDS = 50
LOAD_SKILL = "system__load_skill"


class Effort(models.TextChoices):
    NONE = "none"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Settings(models.Model):
    """What an agent and its versions both hold. Each adds `provider`: a foreign key on one, its id on the other."""

    name = models.CharField(max_length=limits.MAX_NAME_CHARACTERS, blank=True, validators=[limits.validate_name])
    description = models.TextField(blank=True, validators=[limits.validate_description])
    starters = models.JSONField(default=list, blank=True, validators=[limits.validate_starters])
    model = models.CharField(max_length=500)
    tools = models.JSONField(default=list, blank=True, validators=[limits.validate_tools])
    collections = IdList()
    skills = IdList(validators=[limits.validate_skills])
    system_prompt = models.JSONField(default=list, blank=True, validators=[limits.validate_prompt_parts])
    compaction_prompt = models.TextField(blank=True, validators=[limits.validate_prompt])
    temperature = models.FloatField(null=True, blank=True)
    fallbacks = models.JSONField("fallback models", default=list, blank=True, validators=[limits.validate_fallbacks])
    reasoning_effort = models.CharField(max_length=6, blank=True, choices=Effort)
    output_schema = JSONText(null=True, blank=True)
    max_output_tokens = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(limits.MAX_OUTPUT_TOKENS)]
    )
    max_tool_rounds = models.PositiveIntegerField(
        default=DEFAULT_TOOL_ROUNDS, validators=[MinValueValidator(1), MaxValueValidator(limits.MAX_TOOL_ROUNDS)]
    )
    min_role = models.CharField("minimum role", max_length=10, choices=Role, default=Role.MEMBER)
    groups = GroupList(help_text="Only their members can see and run it, beside operators. With none, everyone can.")

    class Meta:
        abstract = True

    @property
    def system_text(self) -> str:
        return "\n\n".join(self.system_prompt) if any(self.system_prompt) else ""

    @property
    def callable_tools(self) -> list[str]:
        """Those that are ticked, and the one that comes with skills."""
        return [*self.tools, LOAD_SKILL] if self.skills and LOAD_SKILL not in self.tools else self.tools

    @property
    def reach(self) -> list[str]:
        """What groups may close to someone: its tools, and its collections."""
        return [*self.tools, *(COLLECTION + each for each in self.collections)]

    def models_in_order(self) -> list[tuple[str, str]]:
        """Each provider's id with a model: its own, then its fallbacks."""
        own = self.serializable_value("provider"), self.model
        return list(dict.fromkeys([own, *((each["provider"], each["model"]) for each in self.fallbacks)]))

    def settings(self) -> dict[str, Any]:
        return {name: self.serializable_value(name) for name in SETTINGS}

    def differences(self, other: "Settings") -> list[str]:
        return [name for name in SETTINGS if self.serializable_value(name) != other.serializable_value(name)]


class Agent(VersionedDefinition, Settings):
    id_prefix = "agent"

    provider = models.ForeignKey(Provider, models.PROTECT, related_name="agents", verbose_name="LLM provider")
    current = models.ForeignKey("AgentVersion", models.SET_NULL, null=True, editable=False, related_name="+")
    # Removed tools that sessions in flight may finish with, as {tool id: when it was removed}.
    kept_tools = models.JSONField(default=dict, editable=False)
    # For each MCP tool, the fingerprint of what it said of itself when it was ticked or last accepted.
    pins = models.JSONField(default=dict, editable=False)
    # Tools that an operator took from a managed agent, as {tool id: whether its harness still gives it}.
    denied_tools = models.JSONField(default=dict, editable=False)

    # Set it before `commit` to keep the tools that this edit removes, and not deny them at once.
    keep_removed_tools = False

    class Meta(VersionedDefinition.Meta):
        pass

    def __str__(self) -> str:
        return self.id

    def get_absolute_url(self) -> str:
        return reverse("agents:detail", args=[self.id])

    @property
    def display_name(self) -> str:
        return self.name or self.id

    def allows(self, tool_id: str, pinned_at: datetime | None = None) -> bool:
        if tool_id in self.tools:
            return True
        removed_at = self.kept_tools.get(tool_id)
        return bool(removed_at and pinned_at and pinned_at < datetime.fromisoformat(removed_at))

    def version_at(self, moment: datetime | None) -> "AgentVersion":
        """The version in force at `moment`, or now. For a moment before the agent existed, its first."""
        if self.current and (moment is None or self.current.created_at <= moment):
            return self.current
        return self.versions.filter(created_at__lte=moment).first() or self.versions.earliest("number")

    def clean(self) -> None:
        super().clean()
        if not limits.is_list_of_texts(self.tools):
            return  # The field's validator has already reported the error.
        self.tools = list(dict.fromkeys(self.tools))
        before = self.stored()
        added = sorted(set(self.tools).difference(before.tools if before else ()))
        if before and not added and self.differences(before) == ["tools"]:
            return  # Denying a tool must work whatever else has broken since the agent was saved.
        self.fallbacks = self.fallbacks or []
        self.collections = sorted(set(self.collections or ()))
        self.skills = sorted(set(self.skills or ()))
        problems = self._provider_problems() | self._format_problems()
        if self.skills and (unknown := set(self.skills).difference(validation.skill_ids())):
            problems["skills"] = f"There is no skill {min(unknown)}."
        if self.collections and (unknown := set(self.collections).difference(validation.collection_ids())):
            problems["collections"] = f"There is no collection {min(unknown)}."
        if len(added) <= limits.MAX_TOOLS and (unlisted := validation.unlisted_tools(added)):
            problems["tools"] = f"No toolset lists {validation.named(unlisted)}."
        # Under the code "invalid", a form would put its own words in place of these.
        if errors := {name: ValidationError(text, "not_offered") for name, text in problems.items() if text}:
            raise ValidationError(errors)

    def _provider_problems(self) -> dict[str, str]:
        provider = Provider.objects.filter(pk=self.provider_id).first()
        if provider is None:
            return {}
        return {
            "model": validation.model_problem(provider, self.model) if self.model else "",
            "temperature": validation.temperature_problem(provider, self.temperature),
            "tools": provider.tool_count_problem(len(self.callable_tools)),
        }

    def _format_problems(self) -> dict[str, str]:
        problems = {}
        try:
            if self.output_schema is not None:
                limits.validate_output_schema(self.output_schema)
        except ValidationError as error:
            problems["output_schema"] = error.messages[0]
        # The field's validator reports a list of the wrong shape.
        with suppress(ValidationError):
            limits.validate_fallbacks(self.fallbacks)
            problems["fallbacks"] = validation.fallbacks_problem(self.fallbacks, len(self.callable_tools))
        return problems

    def only_denies(self, before: Self) -> bool:
        is_subset = limits.is_list_of_texts(self.tools) and set(self.tools) <= set(before.tools)
        return is_subset and self.differences(before) in ([], ["tools"])

    @transaction.atomic
    def commit(self, actor: User | None) -> None:
        """Also refuses an edit of an outdated instance, and writes a version if anything changed."""
        before = None if self._state.adding else self.lock(self.pk)
        if before:
            before.require_version(self.version)
            require_use_of(before.reach, actor, "change an agent that has")
            self.current_id, self.kept_tools, self.pins = before.current_id, before.kept_tools, before.pins
            if self.managed_by and not self.changed_with and self.only_denies(before):
                removed = [tool for tool in before.tools if tool not in self.tools]
                self.denied_tools = before.denied_tools | dict.fromkeys(removed, True)
        super().commit(actor)
        require_use_of(self.reach, actor, "tick")
        if before is None or self.differences(before):
            self._write_version(actor, before.tools if before else [])

    def _write_version(self, actor: User | None, tools_before: list[str]) -> None:
        now = timezone.now()
        removed = dict.fromkeys(tools_before if self.keep_removed_tools else (), now.isoformat())
        ticked = set(self.tools)
        self.kept_tools = {tool: at for tool, at in (self.kept_tools | removed).items() if tool not in ticked}
        self.pins = {tool: pin for tool, pin in self.pins.items() if tool in ticked or tool in self.kept_tools}
        self.pins |= catalog.pin(ticked.difference(tools_before))
        self.version += 1
        self.current = self.versions.create(
            agent_name=self.id,
            number=self.version,
            created_by=actor.username if actor else "",
            created_at=now,
            **self.settings(),
        )
        self.save(update_fields=["version", "current", "kept_tools", "pins"])

    @transaction.atomic
    def deny_kept_tool(self, tool_id: str, actor: User | None) -> None:
        """Take a removed tool from the sessions that were let finish with it."""
        self.lock(self.pk)
        self.refresh_from_db(fields=["kept_tools"])
        require_use_of(self.reach, actor, "change an agent that has")
        if not self.kept_tools.pop(tool_id, None):
            raise Conflict(f"{self.id} is not keeping that tool for any session.", "not_kept")
        self.save(update_fields=["kept_tools"])
        audit.record(actor, "deny", self.id_prefix, self.id, {"kept_tools": [tool_id, None]})

    def restore(self, version: "AgentVersion", actor: User | None) -> None:
        """Save an old version's settings as a new edit, under the same rules as any other. Its groups stay."""
        for name, value in (version.settings() | {"groups": self.groups}).items():
            setattr(self, "provider_id" if name == "provider" else name, value)
        self.commit(actor)


class AgentVersion(Settings):
    # Runs point at their version, which therefore outlives the agent, its provider and its author.
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="versions")
    agent_name = models.CharField(max_length=63, db_index=True)
    number = models.PositiveIntegerField()
    provider = models.CharField("LLM provider", max_length=63)
    created_by = models.CharField(max_length=150, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["agent", "number"], name="one_version_of_each_number")]

    def __str__(self) -> str:
        return f"{self.agent_name} v{self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise Conflict("A version cannot be changed. Edit the agent, which writes a new one.")
        super().save(*args, **kwargs)


def label_of(setting: str) -> str:
    return capfirst(str(Agent._meta.get_field(setting).verbose_name))  # type: ignore[union-attr]
