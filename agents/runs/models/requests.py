from django.db import models
from django.db.models import Q

from agents.runs.models.runs import Run
from primer_site.core.models import User


class ClientRequest(models.Model):
    """What an outside client sent to start a run, so that the same request again gets the same run."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField("idempotency key", max_length=255, blank=True)
    body_digest = models.CharField(max_length=64)
    # The highest count of retries that a client has sent for it.
    retries = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["user", "body_digest"])]
        constraints = [models.UniqueConstraint(fields=["user", "key"], condition=Q(key__gt=""), name="one_run_per_key")]

    def __str__(self) -> str:
        return self.run_id
