from django.db import models
from django.urls import reverse

from agents.runs.models import CallStatus
from primer_site.core.fields import IdList, JSONText, SearchText


class RecordedCall(models.Model):
    """It refers to everything by name, so that no deletion reaches it."""

    # The tool call's own.
    id = models.CharField(primary_key=True, max_length=40)
    at = models.DateTimeField()
    user = models.CharField(max_length=150)
    # The limited token that started its conversation, which reads only its own calls.
    token_id = models.CharField(max_length=128, blank=True)
    end_user = models.CharField(max_length=200, blank=True)
    agent = models.CharField(max_length=63, blank=True)
    run = models.CharField(max_length=40)
    tool = models.TextField()
    status = models.CharField(max_length=10, choices=CallStatus)
    # Those who could have decided it.
    for_operators = models.BooleanField(default=False)
    approver_groups = IdList()
    # Those who agreed to its arguments, and whoever rejected it.
    decided_by = IdList()
    search_text = SearchText()
    # Whoever else fired or steered its session.
    requesters = IdList()
    decisions = JSONText(default=list)
    # Why it was denied, or its outcome is unknown.
    reason = models.TextField(blank=True)
    arguments = JSONText(default=dict)
    asked_arguments = JSONText(null=True, blank=True)

    class Meta:
        ordering = ["-at", "-id"]
        indexes = [models.Index(fields=["-at", "-id"]), models.Index(fields=["user", "-at"])]

    def __str__(self) -> str:
        return f"{self.tool} {self.id}"

    def get_absolute_url(self) -> str:
        return reverse("record:detail", args=[self.id])
