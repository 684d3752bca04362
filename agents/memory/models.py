from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from agents.models import Agent
from primer_site.core.ids import new_id
from primer_site.core.models import User

MAX_TEXT_LENGTH = 500
# For one agent and one person.
MAX_MEMORIES = 50
ID_PREFIX = "memory"


def new_memory_id() -> str:
    return new_id(ID_PREFIX, 16)


def cleaned_text(text: str) -> str:
    """One line, so that a memory cannot pass for another part of the system prompt."""
    line = " ".join(text.split())
    if not line:
        raise ValidationError("Give the fact to remember.", "blank")
    if len(line) > MAX_TEXT_LENGTH:
        raise ValidationError(
            f"A memory may have {MAX_TEXT_LENGTH} characters, and this has {len(line):,}.", "max_length"
        )
    return line


class Memory(models.Model):
    id = models.CharField(primary_key=True, max_length=40, default=new_memory_id, editable=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    # The customer of the user's own product whom it is about, or "".
    end_user = models.CharField(max_length=200, blank=True)
    # The limited token that saved it without naming a customer. Such a token must not reach its owner's memories.
    token_id = models.CharField(max_length=128, blank=True)
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(auto_now=True)
    # What an agent forgets stays in the prompt of the turns that were going, and is deleted when they have ended.
    forgotten_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-created_at", "id"]
        verbose_name_plural = "memories"
        indexes = [
            models.Index(fields=["user", "agent", "end_user"]),
            models.Index(fields=["forgotten_at"], condition=models.Q(forgotten_at__isnull=False), name="forgotten"),
        ]

    def __str__(self) -> str:
        return self.id

    def rewrite(self, text: str) -> None:
        """Raises ValidationError. It does not bring back a memory that was deleted meanwhile."""
        self.text, self.updated_at = cleaned_text(text), timezone.now()
        Memory.objects.filter(pk=self.pk).update(text=self.text, updated_at=self.updated_at)
