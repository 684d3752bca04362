from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from agents.models import Agent
from agents.replays.models import Check
from agents.runs.models import CallStatus, Message, Transcript
from primer_site.core.fields import JSONText
from primer_site.core.models import User

CHAT = "chat"
MAX_TITLE_LENGTH = 200
MAX_FILE_NAME_LENGTH = 200


class ChatQuerySet(models.QuerySet["Chat"]):
    def by_activity(self) -> Self:
        return self.select_related("transcript").order_by("-transcript__updated_at")

    def newest_versions(self) -> Self:
        """Of a chat that has been forked, only the version that was last active."""
        family, at = (models.OuterRef(f"transcript__{name}") for name in ("family", "updated_at"))
        later = Transcript.objects.filter(family__gt="", family=family, updated_at__gt=at)
        return self.filter(models.Q(transcript__family="") | ~models.Exists(later))

    def versions_of(self, home: Transcript) -> Self:
        """That chat and every other version of it."""
        if not home.family:
            return self.filter(pk=home.id)
        return self.filter(transcript__family__gt="", transcript__family=home.family)


class Chat(models.Model):
    """Its id is its transcript's, which also holds the owner and the agent."""

    transcript = models.OneToOneField(Transcript, models.CASCADE, primary_key=True, related_name="chat")
    title = models.CharField(max_length=MAX_TITLE_LENGTH, blank=True)
    # The same on all its versions.
    pinned = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)
    # On a fork: the chat that it was made from, which may have been deleted.
    forked_from = models.CharField(max_length=40, blank=True)
    # Each [seq, time] at which it, or a chat that it was made from, was forked. Versions agree as far as these do.
    fork_points = JSONText(default=list)

    objects = ChatQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["pinned"], condition=models.Q(pinned=True), name="pinned_chats"),
            models.Index(fields=["archived"], condition=models.Q(archived=True), name="archived_chats"),
        ]

    def __str__(self) -> str:
        return self.title or "New chat"

    def get_absolute_url(self) -> str:
        return reverse("chats:detail", args=[self.pk])


class Attachment(models.Model):
    """An uploaded file. Its bytes are in Django's default storage, under `attachments/ID`.

    A picture is stored as a model gets it. The chat's workspace has every file as it was uploaded.
    """

    id = models.CharField(primary_key=True, max_length=40)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="attachments")
    # The other versions of the chat whose messages have it. One of them takes it over when its chat is deleted.
    forks = models.ManyToManyField(Chat, related_name="inherited_attachments", blank=True)
    name = models.CharField(max_length=MAX_FILE_NAME_LENGTH)
    media_type = models.CharField(max_length=100)
    size = models.PositiveIntegerField()
    path = models.TextField(blank=True, help_text="Where its copy was put in the chat's workspace.")
    # Of a document: as much of its text as a message could hold, the length of all of it, and what it holds.
    text = models.TextField(blank=True)
    length = models.PositiveIntegerField(default=0)
    outline = models.TextField(blank=True)
    is_sent = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["created_at"], condition=models.Q(is_sent=False), name="unsent_attachments")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("api:attachment-detail", args=[self.pk])

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


class MadeCall(models.Model):
    """A call that acted, in any version of a chat that has been forked. It is kept until the last version goes."""

    id = models.CharField(primary_key=True, max_length=40)
    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    family = models.CharField(max_length=40, db_index=True)
    chat_id = models.CharField(max_length=40)
    # The call that the chat's own messages have: this one, or the one that started its subagent.
    top_call_id = models.CharField(max_length=40)
    tool = models.TextField()
    arguments = JSONText(default=dict)
    asked_arguments = JSONText(null=True, blank=True)
    status = models.CharField(max_length=10, choices=CallStatus)
    started_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.tool} {self.id}"


class Rating(models.TextChoices):
    UP = "up"
    DOWN = "down"


class Feedback(models.Model):
    """What a chat's owner thought of one answer. It goes with the chat."""

    message = models.OneToOneField(Message, models.CASCADE, related_name="+")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    version = models.PositiveIntegerField()
    rating = models.CharField(max_length=4, choices=Rating)
    comment = models.TextField(blank=True)
    # These three are empty unless the user chose to send the turn. `script` has the fields of a check.
    sent_by = models.CharField(max_length=150, blank=True)
    answer = models.TextField(blank=True)
    script = JSONText(null=True, blank=True)
    made_check = models.ForeignKey(Check, models.SET_NULL, null=True, blank=True, related_name="+")
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "feedback"
        indexes = [models.Index(fields=["agent", "-updated_at"])]

    def __str__(self) -> str:
        return f"{self.rating} for {self.agent_id} version {self.version}"

    @property
    def send_turn(self) -> bool:
        return bool(self.sent_by)
