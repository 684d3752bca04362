from typing import Any

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from agents.models import Agent
from primer_site.core.fields import IdList, JSONText
from primer_site.core.models import Role, TokenLimit, User

# A query must repeat these conditions to use the indexes on them.
HAS_READERS = ~Q(reader_users=[]) | ~Q(reader_groups=[])
NOT_INDEXED = Q(indexed_seq__lt=F("last_seq"))


class Transcript(models.Model):
    id = models.CharField(primary_key=True, max_length=40)
    # What it belongs to: chat, session, subagent, node or request.
    kind = models.CharField(max_length=12)
    owner = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    shared = models.BooleanField(default=False, help_text="Operators see it too.")
    # On a shared one: the highest role that an agent or graph which has run in it needs. Lower roles cannot read it.
    min_role = models.CharField(max_length=10, choices=Role, default=Role.MEMBER)
    # On a shared one: the toolsets of all that has run in it. Whoever may not use one of them cannot read it.
    toolsets = IdList()
    # The limited token that started it, and the agents that the token allows. Its runs keep to those.
    token_id = models.CharField(max_length=128, blank=True)
    token_agents = IdList()
    # The ids of the users other than the owner who fired or steered it. Each call is gated as each of them too.
    requesters = JSONText(default=list)
    # The customer of the owner's own product for whom it runs. It applies to every run in this transcript's tree.
    end_user = models.CharField(max_length=200, blank=True)
    # The usernames and groups that its owner lets read it.
    reader_users = IdList()
    reader_groups = IdList()
    # Once it is forked, or is a fork: the id of the first transcript, which all its versions have here.
    family = models.CharField(max_length=40, blank=True)
    # On a fork: the messages up to this one are copies, and their runs and calls are another transcript's.
    copied_seq = models.PositiveIntegerField(default=0)
    # The last message in the search index. Below zero, it is to be indexed from the start.
    indexed_seq = models.IntegerField(default=-1)
    # Who answers next.
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, blank=True, related_name="+")
    system_suffix = models.TextField(blank=True)
    # The `temperature`, `max_output_tokens`, `reasoning_effort` and `stop` that an outside client asked for.
    client_settings = JSONText(default=dict)

    # The newest turn or walk, and the compaction that someone asked for, while that is going.
    newest_run_id = models.CharField(max_length=40, blank=True)
    compaction_id = models.CharField(max_length=40, blank=True)

    last_seq = models.PositiveIntegerField(default=0)
    # The seq of the last message that needs an answer, and of the last that a run is responsible for.
    asked_seq = models.PositiveIntegerField(default=0)
    read_seq = models.PositiveIntegerField(default=0)
    summary_seq = models.PositiveIntegerField(default=0)
    # Whether the provider refused the last request, and the fields of each `history.Omission` that it has needed.
    was_refused = models.BooleanField(default=False)
    omissions = JSONText(default=list)
    # Hand-offs since a person last wrote.
    handoffs = models.PositiveIntegerField(default=0)
    # It holds text that a stranger could have written. Nothing sets this back.
    is_untrusted = models.BooleanField(default=False)

    # The fields below apply to every run in this transcript's tree.
    pinned_at = models.DateTimeField(null=True, blank=True, help_text="Definitions are read as of this moment.")
    workspace_id = models.CharField(max_length=63, blank=True)
    paused = models.BooleanField(default=False)
    has_unknown_calls = models.BooleanField(default=False)
    # A model has changed the workspace after untrusted text, so a link in a file may be its own invention.
    has_written_untrusted = models.BooleanField(default=False)
    # The newest run when a backup was restored, and the open item that asks whether it may go on.
    restored_run_id = models.CharField(max_length=40, blank=True)
    restore_item_id = models.CharField(max_length=40, blank=True)

    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["owner", "kind", "-updated_at"]),
            models.Index(fields=["workspace_id"], condition=Q(min_role=Role.ADMIN), name="transcripts_of_admins"),
            models.Index(fields=["kind"], condition=HAS_READERS, name="transcripts_with_readers"),
            models.Index(fields=["kind", "updated_at"], condition=NOT_INDEXED, name="transcripts_to_index"),
            models.Index(fields=["family", "updated_at"], condition=Q(family__gt=""), name="forked_transcripts"),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def shown_run_id(self) -> str:
        return self.compaction_id or self.newest_run_id

    @staticmethod
    def owned_by(user: User) -> dict[str, Any]:
        """The fields that make a new one this user's."""
        limit = {"token_id": user.limit.token_id, "token_agents": user.limit.agents} if user.limit else {}
        return {"owner": user, **limit}

    def acting_as(self, owner: User) -> User:
        """The owner, with no more rights than the token that started it."""
        return owner.limited_by(TokenLimit(self.token_id, self.token_agents) if self.token_id else None)

    def add_requester(self, person: User) -> None:
        if person.pk not in (self.owner_id, *self.requesters):
            self.requesters = [*self.requesters, person.pk]

    @property
    def is_held(self) -> bool:
        return self.paused or bool(self.restore_item_id)

    @property
    def has_unread(self) -> bool:
        return self.asked_seq > self.read_seq


class MessageRole(models.TextChoices):
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"
    SUMMARY = "summary"
    NOTICE = "notice"


class Message(models.Model):
    transcript = models.ForeignKey(Transcript, models.CASCADE, related_name="messages", db_index=False)
    seq = models.PositiveIntegerField()
    role = models.CharField(max_length=10, choices=MessageRole)
    content = models.TextField(blank=True)
    # The name of the person who wrote it. Empty for what a model, a tool or a trigger wrote.
    author = models.CharField(max_length=150, blank=True)
    # The agent that wrote it. On a user message, the agent that handed the chat off.
    agent = models.CharField(max_length=63, blank=True)
    run_id = models.CharField(max_length=40, blank=True)
    client_id = models.CharField(max_length=200, blank=True)
    # On a user message: the fields of each `attachments.Attached`.
    attachments = JSONText(null=True, blank=True)
    # As the model asked for them: [{id, tool, arguments}].
    tool_calls = JSONText(null=True, blank=True)
    # On a tool message, the call that it settles. On a user message, the question that it answers.
    tool_call_id = models.CharField(max_length=40, blank=True)
    is_error = models.BooleanField(default=False)
    # On the notice of an answer that broke off: the text that had come. No model is sent it.
    broken_text = models.TextField(blank=True)
    reasoning = JSONText(null=True, blank=True)
    # On an answer: what wrote it, as provider/model, and whether that stood in for the agent's own model.
    model = models.CharField(max_length=600, blank=True)
    is_fallback = models.BooleanField(default=False)
    # On an answer: each {number, collection, document, page, quote, url} that it cites.
    citations = JSONText(null=True, blank=True)
    # On a result: its call has images for a model that can see.
    has_images = models.BooleanField(default=False)
    # The last user message that an answer saw, or that a summary covers.
    saw_seq = models.PositiveIntegerField(default=0)
    # The last of the other messages that a summary covers.
    covers_seq = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["transcript", "seq"], name="one_message_per_seq"),
            models.UniqueConstraint(
                fields=["transcript", "client_id"], condition=~Q(client_id=""), name="one_message_per_client_id"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.transcript_id} #{self.seq}"
