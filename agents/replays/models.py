from typing import Any, Self

from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse
from django.utils import timezone

from agents import validation
from agents.models import Agent
from agents.replays import formats
from agents.runs.models import Run, Transcript
from primer_site.core.definitions.base import Definition
from primer_site.core.fields import JSONText

SCRIPT = ("messages", "system_suffix", "recording", "steers")
TOOL_LISTS = ("must_call", "must_not_call")
EXPECTATIONS = (*TOOL_LISTS, "conditions")


class Check(Definition):
    """A turn to replay, and what must hold of it. It needs no stored run."""

    id_prefix = "check"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="checks")
    description = models.CharField(max_length=300, blank=True)
    messages = JSONText(default=list, validators=[formats.validate_messages])
    system_suffix = models.TextField(blank=True, help_text="What a session or a client added to the system prompt.")
    recording = JSONText(default=list, blank=True, validators=[formats.validate_recording])
    steers = JSONText(default=list, blank=True, validators=[formats.validate_steers])
    must_call = JSONText(default=list, blank=True, validators=[formats.validate_texts])
    must_not_call = JSONText(default=list, blank=True, validators=[formats.validate_texts])
    conditions = JSONText(default=list, blank=True, validators=[formats.validate_conditions])
    # When the check's content last changed. Earlier results no longer count. Editing the description keeps it.
    test_changed_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta(Definition.Meta):
        pass

    def get_absolute_url(self) -> str:
        return reverse("replays:checks", args=[self.agent_id])

    @property
    def summary(self) -> str:
        return self.description

    @property
    def expectations(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in EXPECTATIONS}

    def clean(self) -> None:
        for name in ("recording", "steers", *EXPECTATIONS):
            setattr(self, name, getattr(self, name) or [])
        before = self.stored()
        if before and self.changes_since(before).keys() - {"description"}:
            self.test_changed_at = timezone.now()
        for name in TOOL_LISTS:
            try:
                formats.validate_texts(getattr(self, name))
            except ValidationError:
                return  # The field's validator has already reported the error.
            # A misspelt tool is never called, so the check could never fail.
            added = [tool for tool in getattr(self, name) if not before or tool not in getattr(before, name)]
            if unlisted := validation.unlisted_tools(added):
                raise ValidationError({name: f"No toolset lists {validation.named(unlisted)}."})
        if both := sorted(set(self.must_call) & set(self.must_not_call)):
            raise ValidationError({"must_not_call": f"{validation.named(both)} cannot be both required and forbidden."})

    def changes_since(self, before: Self | None) -> dict[str, list[Any]]:
        """A conversation is too long for the audit log, and may come from a private chat."""
        changes = super().changes_since(before)
        return changes | {name: [None, "(changed)"] for name in SCRIPT if name in changes}


class Replay(models.Model):
    """A run whose calls are answered from a recording. It plays either a past turn or a check."""

    transcript = models.OneToOneField(Transcript, models.CASCADE, primary_key=True, related_name="+")
    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    original = models.ForeignKey(Run, models.CASCADE, null=True, blank=True, related_name="+")
    of_check = models.ForeignKey(Check, models.CASCADE, null=True, blank=True, related_name="replays")
    recording = JSONText(default=list)
    # The user's messages that are still to come, each with the step that first read it.
    steers = JSONText(default=list)
    expectations = JSONText(default=dict)
    # The places in the recording that have answered a call. Each answers once.
    used = JSONText(default=list)
    # The first call that the recording could not answer.
    parted_at = models.CharField(max_length=40, blank=True)

    def __str__(self) -> str:
        return self.pk

    def get_absolute_url(self) -> str:
        return reverse("replays:detail", args=[self.pk])
