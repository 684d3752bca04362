from functools import partial

from django.db import models
from django.utils import timezone

from chats.bridges.models.bridges import Bridge
from primer_site.core.fields import JSONText
from primer_site.core.ids import new_id


class DeliveryStatus(models.TextChoices):
    QUEUED = "queued"
    SENDING = "sending"
    RETRYING = "retrying"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(models.Model):
    """One message on its way out. It is written in the transaction that gave cause for it."""

    # No constraint, so that deleting a bridge cannot fail the transaction of a run.
    bridge = models.ForeignKey(Bridge, models.CASCADE, related_name="deliveries", db_constraint=False, db_index=False)
    # The receiver sees the same one at every attempt.
    reference = models.CharField(max_length=40, default=partial(new_id, "delivery", 20))
    event = models.CharField(max_length=30)
    # The run, session or inbox item that it tells of.
    about = models.CharField(max_length=40, blank=True, db_index=True)
    to = models.CharField(max_length=254, blank=True)
    # Messages to one Slack channel keep their order.
    in_order = models.BooleanField(default=False)
    # Emptied once it is delivered.
    payload = JSONText(default=dict)
    replaces = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="+", db_constraint=False)

    status = models.CharField(max_length=10, choices=DeliveryStatus, default=DeliveryStatus.QUEUED)
    attempts = models.PositiveIntegerField(default=0)
    # When it is next tried. Empty once it is delivered or has failed.
    due_at = models.DateTimeField(null=True, blank=True, default=timezone.now)
    error = models.TextField(blank=True)
    # What the other side called it, such as the timestamp of a Slack message.
    receipt = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(fields=["bridge", "-id"]),
            models.Index(fields=["bridge", "to", "id"], condition=models.Q(due_at__isnull=False), name="undelivered"),
        ]

    def __str__(self) -> str:
        return self.reference


class HeldMail(models.Model):
    """An inbox item that someone is to be told of later, in one mail with the others that are due by then."""

    bridge = models.ForeignKey(Bridge, models.CASCADE, related_name="+", db_constraint=False, db_index=False)
    to = models.CharField(max_length=254)
    item_id = models.CharField(max_length=40)
    is_reminder = models.BooleanField(default=False)
    due_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.item_id} for {self.to}"
