from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from agents.runs.models import Run, Transcript
from agents.workspaces.models import Workspace
from primer_site.core.fields import JSONText
from primer_site.core.models import User

SESSION = "session"


class SessionStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    PAUSED = "paused"
    ENDED = "ended"


class Outcome(models.TextChoices):
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Baseline(models.TextChoices):
    """What its changes are measured from."""

    # A worker takes the snapshot before the session's first move.
    PENDING = "pending"
    SNAPSHOT = "snapshot"
    EMPTY = "empty"
    MISSING = "missing"


class SessionQuerySet(models.QuerySet["Session"]):
    def live(self) -> Self:
        return self.filter(status__in=[status for status in SessionStatus if status != SessionStatus.ENDED])


class Session(models.Model):
    """Its id is its transcript's. `status`, `outcome` and `run` follow its newest root run, in the same transaction."""

    transcript = models.OneToOneField(Transcript, models.CASCADE, primary_key=True, related_name="session")
    owner = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    # Names, so that a session outlives them. It has an agent or a graph.
    agent = models.CharField(max_length=63, blank=True, db_index=True)
    graph = models.CharField(max_length=63, blank=True, db_index=True)
    trigger = models.CharField(max_length=63, blank=True)
    input = JSONText(null=True, blank=True)
    client_id = models.CharField(max_length=200, blank=True)
    workspace = models.ForeignKey(Workspace, models.SET_NULL, null=True, blank=True, related_name="sessions")
    baseline = models.CharField(max_length=8, choices=Baseline, default=Baseline.MISSING, db_default="missing")
    baseline_problem = models.TextField(blank=True, default="", db_default="")
    # The start of the first command that another conversation ran in its workspace since it began.
    others_command_at = models.DateTimeField(null=True, blank=True, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    status = models.CharField(max_length=10, choices=SessionStatus, default=SessionStatus.QUEUED, db_index=True)
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    objects = SessionQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["owner", "-created_at"]), models.Index(fields=["trigger", "-created_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["owner", "client_id"], condition=~Q(client_id=""), name="one_session_per_client_id"
            )
        ]

    def __str__(self) -> str:
        return self.transcript_id

    def get_absolute_url(self) -> str:
        return reverse("sessions:detail", args=[self.pk])

    @property
    def kind(self) -> str:
        return "graph" if self.graph else "agent"

    @property
    def name(self) -> str:
        return self.graph or self.agent

    @property
    def output(self) -> Any:
        return self.run.output
