import json
from collections.abc import Iterable, Sequence
from typing import Any, Self

from django.db import models
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone

from agents.runs.models.runs import Run, ToolCall
from primer_site.core import access
from primer_site.core.fields import IdList, JSONText, SearchText
from primer_site.core.models import User
from toolsets.contract import SEPARATOR
from toolsets.gate import quorums
from toolsets.gate.quorums import Quorum
from toolsets.gate.rules import AFTER_UNTRUSTED


class ItemKind(models.TextChoices):
    APPROVAL = "approval"
    QUESTION = "question"
    BUDGET = "budget"
    CONNECT = "connect"
    FORM = "form"


# Their answers steer the run, so they are part of its conversation.
ANSWERED_KINDS = [ItemKind.QUESTION, ItemKind.FORM]


class ItemStatus(models.TextChoices):
    OPEN = "open"
    APPROVED = "approved"
    REJECTED = "rejected"
    ANSWERED = "answered"
    CANCELLED = "cancelled"
    # Its call can no longer be made, or another item has replaced it.
    WITHDRAWN = "withdrawn"


class InboxQuerySet(models.QuerySet["InboxItem"]):
    def with_call_status(self) -> Self:
        """Without it, reading each item's `call_status` is a query."""
        return self.annotate(status_of_call=F("call__status"))

    def open(self) -> Self:
        return self.filter(status=ItemStatus.OPEN)

    def awaiting(self, user: User) -> Self:
        """The open items that this person can settle."""
        return (
            self.open()
            .filter(access.condition(user, access.DECIDE, self.model))
            .exclude(voters__overlaps=[user.username])
        )


class InboxItem(models.Model):
    id = models.CharField(primary_key=True, max_length=40)
    kind = models.CharField(max_length=10, choices=ItemKind)
    status = models.CharField(max_length=10, choices=ItemStatus, default=ItemStatus.OPEN)
    run = models.ForeignKey(Run, models.CASCADE, related_name="items")
    call = models.ForeignKey(ToolCall, models.CASCADE, null=True, blank=True, related_name="items")
    owner = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    # False for a question, or an ask of the guard alone, in a private conversation.
    for_operators = models.BooleanField(default=True)
    owner_may_settle = models.BooleanField(default=False)
    # Where approvers are named: all who must agree, every group among them, and the usernames of those who asked.
    quorums = JSONText(default=list)
    approver_groups = IdList()
    barred = IdList()
    search_text = SearchText()
    chain = JSONText(default=list)

    tool = models.TextField(blank=True)
    arguments = JSONText(null=True, blank=True)
    # By an argument's path, its title in the tool's schema.
    labels = JSONText(default=dict)
    # The text of the answer that asked for the call.
    agent_said = models.TextField(blank=True)
    question = models.TextField(blank=True)
    choices = JSONText(default=list)
    # On a form that an MCP server asks for: the schema of its fields, or the address to visit.
    form = JSONText(null=True, blank=True)
    # Why a person is asked: the policy, its rule's CEL, and the reason in words.
    policy = models.CharField(max_length=63, blank=True)
    rule = models.TextField(blank=True)
    why = models.TextField(blank=True)
    # The keys of the reasons that an approval of it covers.
    grounds = JSONText(default=list)
    # Where the guard asks: {values, sources: [{tool, call, holds}]}. `holds` lists the values in that call's result.
    guard = JSONText(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)

    # Each is {user, decision, reason, at}. The voters are those of them who agreed to the arguments as they now stand.
    decisions = JSONText(default=list)
    voters = IdList()
    # Whoever closed it. Empty when a timeout or the end of the run did.
    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    edited_arguments = JSONText(null=True, blank=True)
    reason = models.TextField(blank=True)
    answer = models.TextField(blank=True)

    objects = InboxQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["call"], condition=Q(status="open"), name="one_open_item_per_call")
        ]
        indexes = [
            models.Index(fields=["status", "created_at"]),
            models.Index(fields=["owner", "status"]),
            models.Index(fields=["created_at"]),
            models.Index(fields=["status", "expires_at"]),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"

    def get_absolute_url(self) -> str:
        return reverse("runs:item", args=[self.id])

    @property
    def call_status(self) -> str:
        """For an approved call: how it ended, or how far it has come."""
        if self.status != ItemStatus.APPROVED or not self.call_id:
            return ""
        stored = ToolCall.objects.filter(pk=self.call_id).values_list("status", flat=True)
        return getattr(self, "status_of_call", "") or stored.first() or ""

    @property
    def why_besides_guard(self) -> str:
        """A card shows the guard's reason in its own way. That reason always comes last."""
        return self.why.partition(AFTER_UNTRUSTED)[0].strip() if self.guard else self.why

    def name_approvers(self, needed: Sequence[Quorum], requesters: Iterable[User]) -> None:
        self.quorums = quorums.as_stored(needed)
        self.approver_groups = sorted({group for quorum in needed for group in quorum.groups})
        self.barred = [person.username for person in requesters] if needed else []

    def note_decision(self, person: User, approve: bool, reason: str) -> None:
        decision = {"user": person.username, "decision": "approve" if approve else "reject", "reason": reason}
        self.decisions = [*self.decisions, decision | {"at": timezone.now().isoformat().replace("+00:00", "Z")}]
        if approve:
            self.voters = [*self.voters, person.username]

    def voters_now(self) -> list[User]:
        """As they are now, since someone who has left a group no longer counts for it."""
        return list(User.objects.filter(username__in=self.voters)) if self.voters else []

    @property
    def waiting_for(self) -> str:
        """Where approvers are named, such as "one of finance"."""
        if not (self.is_open and self.quorums):
            return ""
        return quorums.in_words(quorums.unmet(quorums.from_stored(self.quorums), self.voters_now()))

    @property
    def toolset(self) -> str:
        return self.tool.partition(SEPARATOR)[0]

    @property
    def form_answer(self) -> dict[str, Any]:
        """What the server that asked is told."""
        if self.status == ItemStatus.ANSWERED:
            return {"action": "accept", "content": json.loads(self.answer) if self.answer else None}
        return {"action": "decline" if self.status == ItemStatus.REJECTED and self.decided_by else "cancel"}

    @property
    def is_open(self) -> bool:
        return self.status == ItemStatus.OPEN
