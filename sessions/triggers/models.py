from datetime import datetime
from typing import Any, Self, cast
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator
from django.db import models, transaction
from django.db.models import Q
from django.urls import reverse
from django.utils.timezone import is_naive, now

from agents.models import Agent
from agents.workspaces.models import Repository, Workspace, ref_field
from primer_site.core import access
from primer_site.core.definitions.base import Definition
from primer_site.core.errors import Forbidden
from primer_site.core.fields import JSONText
from primer_site.core.formats.interpolation import as_text
from primer_site.core.models import User
from primer_site.core.secrets import EncryptedField
from sessions.actions import place_problems
from sessions.graphs.models import Graph
from sessions.models import Session
from sessions.triggers import limits, schedules
from sessions.triggers.events import validate_condition, validate_input
from sessions.triggers.senders import sender_choices, standard_key
from toolsets.access import closed_to

SETTINGS = (
    *("description", "kind", "cron", "timezone", "at", "signature", "when"),
    *("agent", "graph", "input", "enabled", "allow_overlap", "workspace", "repository", "ref"),
)
# Any operator may change these, whomever it runs as. The other fields choose what is done with that user's rights.
HARMLESS = {"description", "enabled"}
YEARS = range(1970, 9000)


class Kind(models.TextChoices):
    SCHEDULE = "schedule"
    ONCE = "once"
    WEBHOOK = "webhook"


# The one field that each kind needs and no other kind has.
KIND_FIELD: dict[str, str] = {Kind.SCHEDULE: "cron", Kind.ONCE: "at", Kind.WEBHOOK: "secret"}


class TriggerQuerySet(models.QuerySet["Trigger"]):
    def failing(self) -> Self:
        """A single time has no second chance, so one failure is enough."""
        repeatedly = Q(failures__gte=limits.FAILURES_THAT_ALERT) | Q(kind=Kind.ONCE, failures__gt=0)
        return self.filter(repeatedly, enabled=True)


class Trigger(Definition):
    id_prefix = "trigger"
    secret_fields = ("secret",)

    description = models.TextField(blank=True, validators=[MaxLengthValidator(limits.MAX_DESCRIPTION_LENGTH)])
    kind = models.CharField(max_length=10, choices=Kind)
    cron = models.CharField(max_length=200, blank=True, validators=[schedules.validate_cron])
    timezone = models.CharField(
        "time zone", max_length=64, default="UTC", blank=True, validators=[schedules.validate_zone]
    )
    at = models.DateTimeField(null=True, blank=True)
    secret = EncryptedField(default="", blank=True, validators=[MaxLengthValidator(limits.MAX_SECRET_LENGTH)])
    signature = models.CharField(
        "sender", max_length=10, choices=sender_choices, default="github", help_text="How a webhook proves itself."
    )
    when = models.TextField(
        blank=True, validators=[validate_condition], help_text="CEL. If it is false, no session starts."
    )
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, blank=True, related_name="triggers")
    graph = models.ForeignKey(Graph, models.PROTECT, null=True, blank=True, related_name="triggers")
    input = JSONText(null=True, blank=True, validators=[validate_input])
    workspace = models.ForeignKey(
        Workspace,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="triggers",
        help_text="All its sessions work in this one. Operators who may fire it can then reach its files.",
    )
    repository = models.ForeignKey(
        Repository,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="triggers",
        help_text="Each session gets a fresh clone of this.",
    )
    ref = ref_field()
    enabled = models.BooleanField(default=True)
    allow_overlap = models.BooleanField(default=False)

    run_as = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, related_name="+")
    # The ids of those who chose what it does. They count as having asked for each of its calls.
    editors = JSONText(default=list, editable=False)
    # Null while it is off, and when no time is left to come.
    next_at = models.DateTimeField(null=True, editable=False, db_index=True)
    # In a row, since it was last saved.
    failures = models.PositiveIntegerField(default=0, editable=False)
    last_failure = models.TextField(blank=True, editable=False)
    # Why primer switched it off. It is emptied when the trigger is next saved.
    off_because = models.TextField(blank=True, editable=False, db_default="", default="")

    objects = TriggerQuerySet.as_manager()

    class Meta(Definition.Meta):
        constraints = [
            models.CheckConstraint(
                condition=Q(agent__isnull=True) ^ Q(graph__isnull=True), name="trigger_has_an_agent_or_a_graph"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("triggers:detail", args=[self.id])

    @property
    def target(self) -> Agent | Graph:
        return cast(Agent | Graph, self.agent or self.graph)

    @property
    def local_at(self) -> datetime | None:
        return self.at and self.at.astimezone(ZoneInfo(self.timezone))

    @property
    def next_times(self) -> list[datetime]:
        if not self.next_at:
            return []
        return [self.local_at] if self.local_at else schedules.next_times(self.cron, self.timezone)

    def time_after(self, moment: datetime) -> datetime | None:
        return next(schedules.times_after(self.cron, self.timezone, moment), None) if self.cron else None

    def clean(self) -> None:
        self.timezone = self.timezone or "UTC"
        errors = self._kind_problems()
        if self.signature == "standard" and self.secret and not standard_key(self.secret):
            errors["secret"] = "A secret of Standard Webhooks is whsec_ and then base64. Copy it from the sender."
        if self.at and self.at.year not in YEARS:
            errors["at"] = f"Give a year from {YEARS[0]} to {YEARS[-1]}."
        elif self.at and is_naive(self.at) and self.timezone in schedules.zone_names():
            self.at = self.at.replace(tzinfo=ZoneInfo(self.timezone)).astimezone(ZoneInfo("UTC"))
        if bool(self.agent_id) == bool(self.graph_id):
            errors["agent"] = "Give an agent or a graph, and not both."
        elif self.agent_id and not as_text(self.input).strip():
            errors["input"] = "An agent needs an input."
        problems = {name: ValidationError(text, "invalid") for name, text in errors.items()}
        if problems := problems | place_problems(self.workspace_id, self.repository_id, self.ref):
            raise ValidationError(problems)

    def _kind_problems(self) -> dict[str, str]:
        stored, problems = self.stored(), {}
        for kind, name in KIND_FIELD.items() if self.kind in KIND_FIELD else ():
            if kind == self.kind:
                if not getattr(self, name):
                    problems[name] = f"A trigger of kind {kind} needs this."
            elif stored and stored.kind == kind:
                setattr(self, name, None if name == "at" else "")
            elif getattr(self, name):
                problems[name] = f"A trigger of kind {self.kind} has no {name}."
        return problems

    @transaction.atomic
    def commit(self, actor: User | None) -> None:
        """Also sets its next time. A new one runs as `actor`. To take one over, set `run_as` to the actor."""
        if actor:
            actor.require_same_password()
        before = None if self._state.adding else self.lock(self.pk)
        if before is None or (self.changed_with and not before.can_run):
            # A managed trigger takes no edit, so a sync is the way to revive one whose user has left.
            self.run_as = actor or self.run_as
        self.failures, self.last_failure, self.off_because = 0, "", ""
        super().commit(actor)
        if actor:
            self._require_rights(before, actor)
        self.editors = before.editors if before else []
        if actor and self.changes_since(before).keys() - HARMLESS:
            self.editors = sorted({*self.editors, actor.pk})
        self.next_at = self._first_time(before)
        self.save(update_fields=["next_at", "editors"])

    @property
    def can_run(self) -> bool:
        user = self.run_as
        return user is not None and not user.has_lapsed and access.may(user, access.USE, self.target)

    def changes_since(self, before: Self | None) -> dict[str, list[Any]]:
        changes = super().changes_since(before)
        if before and before.run_as_id != self.run_as_id:
            changes["run_as"] = [user and user.username for user in (before.run_as, self.run_as)]
        return changes

    def _require_rights(self, before: Self | None, actor: User) -> None:
        changed = self.changes_since(before).keys()
        if "run_as" in changed and self.run_as != actor:
            raise Forbidden("You can have a trigger run as yourself, and as nobody else.")
        if changed - HARMLESS and self.run_as and not _has_all_rights_of(self.run_as, actor):
            raise Forbidden(
                f"It runs as {self.run_as.username}, who has rights that you lack. "
                "To change what it does, also choose to run it as yourself."
            )
        if changed - HARMLESS:
            self._require_place(actor)
        if self.enabled and self.run_as and not self.can_run:
            target, name = self.target, self.run_as.username
            cause = f"{target} needs the {target.min_role} role" if self.run_as.is_active else "they are deactivated"
            if target.min_role in self.run_as.roles:
                cause = f"they are in none of the groups of {target}"
            if self.run_as.is_active and self.run_as.has_lapsed:
                cause = "their access has lapsed until they sign in with single sign-on"
            raise ValidationError(
                {target.id_prefix: ValidationError(f"It would run as {name}, and {cause}.", "invalid")}
            )

    def _require_place(self, actor: User) -> None:
        """Whoever chooses what it does reaches these files through its sessions."""
        for person in filter(None, [actor, self.run_as]):
            if (place := self.workspace or self.repository) and not access.may(person, access.USE, place):
                detail = f"{person.username} may not use {place.mention}."
                raise ValidationError({place.id_prefix: ValidationError(detail, "invalid")})

    def _first_time(self, before: "Trigger | None") -> datetime | None:
        if not self.enabled:
            return None
        if self.at:
            return None if self.firings.filter(due_at=self.at).exists() else self.at
        if before and before.enabled and (before.cron, before.timezone) == (self.cron, self.timezone) and self.cron:
            return before.next_at  # It may be due already, and must not be lost.
        return self.time_after(now())


def _has_all_rights_of(other: User, actor: User) -> bool:
    """Through delegation, a run can reach whatever its user's groups can."""
    return other.role in actor.roles and set(closed_to(actor)) <= set(closed_to(other))


def triggers_of(target: Agent | Graph | Workspace | Repository) -> list[str]:
    return [f"the trigger {trigger_id}" for trigger_id in target.triggers.values_list("id", flat=True)]


class Firing(models.Model):
    class Cause(models.TextChoices):
        CLOCK = "clock"
        WEBHOOK = "webhook"
        MANUAL = "manual"

    class Status(models.TextChoices):
        STARTED = "started"
        SKIPPED = "skipped"
        FAILED = "failed"

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="firings", db_index=False)
    cause = models.CharField(max_length=10, choices=Cause)
    status = models.CharField(max_length=10, choices=Status)
    detail = models.TextField(blank=True)
    # The id outlives the session, so that a repeated delivery starts nothing after that is deleted.
    session = models.ForeignKey(
        Session, models.DO_NOTHING, null=True, blank=True, db_constraint=False, related_name="+"
    )
    due_at = models.DateTimeField(null=True, blank=True)
    delivery = models.CharField(max_length=limits.MAX_KEY_LENGTH, blank=True)
    idempotency_key = models.CharField(max_length=limits.MAX_KEY_LENGTH, blank=True)
    created_at = models.DateTimeField(default=now)

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["trigger", "-created_at"])]
        constraints = [
            models.UniqueConstraint(fields=["trigger", "due_at"], name="one_firing_per_time"),
            *(
                models.UniqueConstraint(
                    fields=["trigger", key],
                    condition=Q(status="started", **{f"{key}__gt": ""}),
                    name=f"one_session_per_{key}",
                )
                for key in ("delivery", "idempotency_key")
            ),
        ]

    def __str__(self) -> str:
        return f"{self.trigger_id} at {self.created_at:%Y-%m-%d %H:%M:%S}"
