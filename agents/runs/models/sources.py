from django.db import models

from agents.runs.models.transcripts import Transcript


class Source(models.Model):
    """A text of a conversation, as the guard looks things up in it. The fields are those of `guard.naming.Index`."""

    class Origin(models.TextChoices):
        TEAM = "team"
        TRUSTED = "trusted"
        # Only its links are kept. They may be opened, and name nothing.
        UNTRUSTED = "untrusted"
        # The same, for the words of an end user.
        END_USER = "end_user"

    home = models.ForeignKey(Transcript, models.CASCADE, related_name="+", db_index=False)
    origin = models.CharField(max_length=10, choices=Origin)
    # The home transcript's last seq when it was noted, which tells a fork whether to keep it.
    after_seq = models.PositiveIntegerField(null=True)
    keys = models.TextField()
    digests = models.TextField(blank=True)
    # Last, so that reading the fields above does not read these.
    echo = models.TextField(blank=True)
    text = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["home", "origin"])]

    def __str__(self) -> str:
        return f"{self.home_id} source {self.pk}"
