from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from agents.runs.models import Transcript

CHAT = "chat"
MAX_TITLE_LENGTH = 200
MAX_FILE_NAME_LENGTH = 200


class ChatQuerySet(models.QuerySet["Chat"]):
    def by_activity(self) -> Self:
        return self.select_related("transcript").order_by("-transcript__updated_at")


class Chat(models.Model):
    """Its id is its transcript's, which also holds the owner and the agent."""

    transcript = models.OneToOneField(Transcript, models.CASCADE, primary_key=True, related_name="chat")
    title = models.CharField(max_length=MAX_TITLE_LENGTH, blank=True)

    objects = ChatQuerySet.as_manager()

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
