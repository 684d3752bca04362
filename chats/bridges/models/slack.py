from django.db import models
from django.utils import timezone

from chats.bridges.models.bridges import Bridge
from chats.models import Chat
from primer_site.core import audit
from primer_site.core.models import User


class SlackLink(models.Model):
    """Says which of our users a Slack user is, for every bridge into that Slack workspace."""

    user = models.ForeignKey(User, models.CASCADE, related_name="slack_links")
    team = models.CharField(max_length=30)
    slack_user = models.CharField(max_length=30)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]
        verbose_name = "Slack link"
        constraints = [models.UniqueConstraint(fields=["team", "slack_user"], name="one_link_per_slack_user")]

    def __str__(self) -> str:
        return self.slack_user

    def remove(self, actor: User | None) -> None:
        audit.record(actor, "unlink", "slack", self.slack_user, {"user": [self.user.username, None]})
        self.delete()


class LinkCode(models.Model):
    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Link code of {self.user}"


class SlackThread(models.Model):
    chat = models.OneToOneField(Chat, models.CASCADE, primary_key=True, related_name="+")
    bridge = models.ForeignKey(Bridge, models.CASCADE, related_name="threads", db_index=False)
    channel = models.CharField(max_length=30)
    ts = models.CharField(max_length=30)

    class Meta:
        verbose_name = "Slack thread"
        constraints = [models.UniqueConstraint(fields=["bridge", "channel", "ts"], name="one_chat_per_thread")]

    def __str__(self) -> str:
        return f"{self.channel} {self.ts}"


class SlackEvent(models.Model):
    """A message or a click that has been handled. Slack sends some twice, and a mention as two events."""

    bridge = models.ForeignKey(Bridge, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=100)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        verbose_name = "Slack event"
        constraints = [models.UniqueConstraint(fields=["bridge", "key"], name="one_handling_per_event")]

    def __str__(self) -> str:
        return self.key
