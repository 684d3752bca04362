import json
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from agents.models import AgentVersion
from agents.runs.models.transcripts import Transcript
from primer_site.core.fields import JSONText
from primer_site.core.models import User


class RunStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    # Never stored: see Run.status_shown.
    PARKED = "parked"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


LIVE = (RunStatus.QUEUED, RunStatus.RUNNING, RunStatus.WAITING)
ENDED = (RunStatus.COMPLETED, RunStatus.FAILED, RunStatus.CANCELLED)


class RunQuerySet(models.QuerySet["Run"]):
    def under(self, run: "Run") -> Self:
        """The run and every run below it."""
        return self.filter(root_id=run.root_id, path__startswith=run.path)


class TokenCounts(models.Model):
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    # The first two are part of the input, and the third of the output.
    cached_tokens = models.PositiveBigIntegerField(default=0)
    cache_write_tokens = models.PositiveBigIntegerField(default=0)
    reasoning_tokens = models.PositiveBigIntegerField(default=0)

    class Meta:
        abstract = True


TOKEN_COUNTS = ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "reasoning_tokens")


class Run(TokenCounts):
    """Its token counts include every run below it."""

    id = models.CharField(primary_key=True, max_length=40)
    kind = models.CharField(max_length=12)
    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="runs")
    # The root run's transcript. Its row is the lock of the whole tree.
    home = models.ForeignKey(Transcript, models.CASCADE, related_name="tree_runs")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="children")
    parent_call_id = models.CharField(max_length=40, blank=True)
    root_id = models.CharField(max_length=40, db_index=True)
    # The ids from the root down to this run, each followed by a slash.
    path = models.TextField()
    # Invocations between the root and this run. A graph's nodes add none.
    depth = models.PositiveIntegerField(default=0)
    # The ids of the agents from the root down. A call is gated as each of them.
    chain = JSONText(default=list)
    # On a root, the agents and graphs invoked in its tree so far, and the nodes started.
    invocations = models.PositiveIntegerField(default=0)
    node_runs = models.PositiveIntegerField(default=0)

    version = models.ForeignKey(AgentVersion, models.PROTECT, null=True, blank=True, related_name="+", db_index=False)
    agent_name = models.CharField(max_length=63, blank=True)
    # What to call a run that is no agent's turn.
    label = models.CharField(max_length=400, blank=True)
    # User messages past this are the turn's request.
    start_seq = models.PositiveIntegerField(default=0)

    status = models.CharField(max_length=10, choices=RunStatus, default=RunStatus.QUEUED)
    # Open inbox items here and below.
    open_items = models.PositiveIntegerField(default=0)
    # Rises at each change of the status shown, so that news that comes late can be dropped.
    revision = models.PositiveIntegerField(default=0)
    attempt = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=40, blank=True)
    # Workers lost since the last stored step.
    losses = models.PositiveIntegerField(default=0)

    # While a provider keeps it waiting: until when, and for how long it has in all since the last stored step.
    wake_at = models.DateTimeField(null=True, blank=True)
    seconds_kept_waiting = models.PositiveIntegerField(default=0)

    step_count = models.PositiveIntegerField(default=0)
    call_count = models.PositiveIntegerField(default=0)
    # The last calls asked for, while their results are not yet in the transcript.
    undelivered_calls = models.PositiveIntegerField(default=0)
    # What counts toward the agent's max_output_tokens.
    turn_output_tokens = models.PositiveBigIntegerField(default=0)
    # As provider/model, those that were down for the step in hand.
    tried_models = JSONText(default=list)
    # In place of its agent's own. The count is of the answers that have missed it.
    output_schema = JSONText(null=True, blank=True)
    schema_misses = models.PositiveSmallIntegerField(default=0)
    output_json = JSONText(null=True, blank=True)
    usage_estimated = models.BooleanField(default=False)

    output = JSONText(null=True, blank=True)
    stop_reason = models.CharField(max_length=30, blank=True)
    error_code = models.CharField(max_length=40, blank=True)
    error_detail = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    queued_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)

    objects = RunQuerySet.as_manager()

    # Set by `ended_or_left_parked`, on a run that waits for its user to connect an account.
    toolset_to_connect = ""

    class Meta:
        constraints = [
            # A turn may wait behind a compaction.
            models.UniqueConstraint(
                fields=["transcript"], condition=Q(status__in=LIVE) & ~Q(kind="compaction"), name="one_live_turn"
            ),
            models.UniqueConstraint(
                fields=["transcript"], condition=Q(status__in=LIVE, kind="compaction"), name="one_live_compaction"
            ),
            models.CheckConstraint(condition=~Q(status=RunStatus.PARKED), name="parked_is_never_stored"),
        ]
        indexes = [
            models.Index(fields=["status", "queued_at"]),
            models.Index(fields=["wake_at"], condition=Q(wake_at__isnull=False), name="runs_kept_waiting"),
            models.Index(fields=["agent_name", "-created_at"]),
            models.Index(fields=["-created_at"], name="newest_runs"),
            # PostgreSQL does not read an index in order past a column that is asked to be null.
            models.Index(fields=["user", "-created_at"], condition=Q(parent=None), name="root_runs_of_user"),
        ]

    def __str__(self) -> str:
        return self.id

    def get_absolute_url(self) -> str:
        return reverse("runs:detail", args=[self.id])

    @property
    def name(self) -> str:
        return self.label or self.agent_name

    @property
    def output_text(self) -> str:
        return self.output if isinstance(self.output, str) else json.dumps(self.output, ensure_ascii=False)

    @property
    def is_live(self) -> bool:
        return self.status in LIVE

    @property
    def status_shown(self) -> str:
        if not self.is_live:
            return self.status
        if self.open_items:
            return RunStatus.PARKED
        return RunStatus.WAITING if self.home.paused else self.status

    @property
    def lineage(self) -> list[str]:
        """The ids from the root down to this run."""
        return self.path.split("/")[:-1]


class Step(TokenCounts):
    """One model call. Its prompt is not stored twice: `history.as_sent` rebuilds it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_index=False)
    # 0 for a call that is no part of the conversation: a summary, or a try at what a provider refuses.
    number = models.PositiveIntegerField()
    # The version that made it, where a retry has since moved its run to another.
    version = models.ForeignKey(AgentVersion, models.PROTECT, null=True, blank=True, related_name="+", db_index=False)
    provider = models.CharField(max_length=63)
    model = models.CharField(max_length=500)
    # The message that it wrote, or 0.
    message_seq = models.PositiveIntegerField(default=0)
    saw_seq = models.PositiveIntegerField(default=0)
    # What stood in for older messages: [summary's seq or 0, saw_seq, covers_seq].
    cut = JSONText(null=True, blank=True)
    # The ticked tools that were not offered, since they were removed or gone.
    tools_left_out = JSONText(default=list)
    max_output_tokens = models.PositiveIntegerField(null=True, blank=True)
    finish = models.CharField(max_length=20)
    usage_estimated = models.BooleanField(default=False)
    # In US dollars, at the price of the time. Null until the model has a price.
    cost = models.FloatField(null=True, blank=True)
    # What it would have cost more without the cache.
    cache_savings = models.FloatField(default=0)
    started_at = models.DateTimeField()
    first_token_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["run", "number"]), models.Index(fields=["ended_at"])]
        constraints = [
            models.UniqueConstraint(fields=["run", "number"], condition=Q(number__gt=0), name="one_step_per_number")
        ]

    def __str__(self) -> str:
        return f"{self.run_id} step {self.number}"


class CallStatus(models.TextChoices):
    PENDING = "pending"
    PARKED = "parked"
    STARTED = "started"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    DENIED = "denied"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"


SETTLED = (CallStatus.SUCCEEDED, CallStatus.FAILED, CallStatus.DENIED, CallStatus.CANCELLED, CallStatus.UNKNOWN)


class Trust(models.TextChoices):
    """What a call's result does to its transcript. With none of these it does nothing, as for the time of day."""

    # It names targets.
    TRUSTED = "trusted"
    UNTRUSTED = "untrusted"
    # Untrusted, and the agent itself may have put it there.
    WORKSPACE = "workspace"


class ToolCall(models.Model):
    id = models.CharField(primary_key=True, max_length=40)
    run = models.ForeignKey(Run, models.CASCADE, related_name="calls", db_index=False)
    # Its place among all the run's calls, and the step that asked for it.
    position = models.PositiveIntegerField()
    step_number = models.PositiveIntegerField()
    tool = models.TextField()
    # What the gate, the approver and the tool see.
    arguments = JSONText(default=dict)
    # What the model had asked for, if an approver changed it.
    asked_arguments = JSONText(null=True, blank=True)
    status = models.CharField(max_length=10, choices=CallStatus, default=CallStatus.PENDING)
    # Its tool changes or sends something, or a person was asked about it.
    is_notable = models.BooleanField(default=False)
    # While its server waits for forms: {state, answers, forms}, where `forms` are those that are still to be asked.
    resumption = JSONText(null=True, blank=True)
    # The resources that its result links to.
    links = JSONText(null=True, blank=True)
    # The role of whoever approved it.
    approved_as = models.CharField(max_length=10, blank=True)
    # Whether it was asked for after untrusted text. If so, the fields of each address that nobody had named.
    untrusted = models.BooleanField(default=False)
    unnamed = JSONText(null=True, blank=True)
    trust = models.CharField(max_length=10, choices=Trust, blank=True)
    wake_at = models.DateTimeField(null=True, blank=True)
    # Whole. The tool message holds as much of it as the model got.
    result = models.TextField(blank=True)
    images = JSONText(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="one_call_per_position")]
        indexes = [
            models.Index(fields=["wake_at"], condition=Q(wake_at__isnull=False), name="sleeping_calls"),
            models.Index(fields=["created_at"]),
        ]

    def __str__(self) -> str:
        return f"{self.tool} {self.id}"

    @property
    def is_settled(self) -> bool:
        return self.status in SETTLED

    @property
    def seconds(self) -> float | None:
        return (self.ended_at - self.started_at).total_seconds() if self.started_at and self.ended_at else None
