from typing import Any, Self
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models.signals import post_delete, post_save

from primer_site.core.definitions.base import Definition
from toolsets.search.embedders import offered

SETTINGS_ID = "search"


class SearchSettings(Definition):
    """There is one at most."""

    id_prefix = "settings"

    # An id, and no foreign key, since providers lie above this app.
    provider = models.CharField(max_length=63, blank=True, help_text="Blank means the built-in model.")
    model = models.CharField(
        "embedding model", max_length=500, blank=True, help_text="As the provider names it, such as nomic-embed-text."
    )

    class Meta(Definition.Meta):
        verbose_name = verbose_name_plural = "search settings"

    @classmethod
    def current(cls) -> Self:
        return cls.objects.first() or cls(id=SETTINGS_ID)

    def clean(self) -> None:
        self.id = SETTINGS_ID
        if not self.provider:
            self.model = ""
        elif self.provider not in offered():
            raise ValidationError({"provider": f"There is no provider {self.provider} of a kind that has embeddings."})
        elif not self.model:
            raise ValidationError({"model": "Name one of the provider's embedding models."})


class Vector(models.Model):
    """A text's embedding, kept so that no restart and no other worker computes it again."""

    digest = models.CharField(primary_key=True, max_length=32, help_text="Of the model's name and the text.")
    model = models.TextField()
    numbers = models.BinaryField()

    def __str__(self) -> str:
        return self.digest


class Revision(models.Model):
    """One row, whose token changes whenever something that search reads has changed."""

    token = models.UUIDField(default=uuid4)

    def __str__(self) -> str:
        return str(self.token)


def revision() -> str:
    return str(Revision.objects.get_or_create(pk=1)[0])


def _new_revision() -> None:
    Revision.objects.update(token=uuid4())


def note_change(*args: Any, **kwargs: Any) -> None:
    # After the commit, so that edits of different definitions never wait for each other on this row.
    transaction.on_commit(_new_revision, robust=True)


def follow(*followed: type[models.Model]) -> None:
    for model in followed:
        post_save.connect(note_change, model)
        post_delete.connect(note_change, model)
