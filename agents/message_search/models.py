from django.db import models

from agents.runs.models import Transcript


class WordList(models.Model):
    """The different words of one conversation. `full_text` keeps the database's own index on them."""

    transcript = models.OneToOneField(Transcript, models.CASCADE, related_name="+")
    # Whose list it is in. The index has it before each word, so a search reads nobody else's entries.
    scope = models.TextField()
    active_at = models.DateTimeField()
    # Each word follows a space. `seqs` has the newest message with each, or 0 for one that is only in a title.
    words = models.TextField(blank=True)
    seqs = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["scope", "-active_at"])]

    def __str__(self) -> str:
        return self.transcript_id

    @property
    def seq_by_word(self) -> dict[str, int]:
        return dict(zip(self.words.split(), map(int, self.seqs.split()), strict=True))


def scope_of(kind: str, owner_id: int | None) -> str:
    """With no owner, the scope of what operators share. It is one token to either database."""
    return f"{kind[0]}{owner_id or ''}x"
