from typing import Self
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone

from agents.knowledge import limits
from agents.runs.models import Transcript
from primer_site.core.definitions.base import Definition
from primer_site.core.errors import Forbidden
from primer_site.core.fields import GroupList
from primer_site.core.models import Role, User
from primer_site.core.outbound import git

SETTINGS = ("description", "groups", "source", "ref", "sync_minutes", "trusted")
FOR_ADMINS = ("groups", "source", "ref", "sync_minutes")


class Collection(Definition):
    id_prefix = "collection"

    description = models.CharField(max_length=500, blank=True, help_text="What it holds. Agents are told this too.")
    groups = GroupList(help_text="Only their members and admins can read it, whichever agent has it.")
    source = models.CharField(
        max_length=2_000,
        blank=True,
        validators=[git.validate_source],
        help_text="A git URL, or the full path of a folder on the workers, to keep it in step with.",
    )
    ref = models.CharField("branch or tag", max_length=200, blank=True, validators=[git.validate_ref])
    sync_minutes = models.PositiveIntegerField(
        "minutes between syncs",
        default=60,
        validators=[MaxValueValidator(limits.MAX_SYNC_MINUTES)],
        help_text="With 0, it is synced only by hand.",
    )
    trusted = models.BooleanField(
        null=True, blank=True, help_text="Only the team can write its documents, so an agent may act on what they say."
    )
    # Changes whenever what a search can find has changed.
    revision = models.UUIDField(default=uuid4, editable=False)
    next_sync_at = models.DateTimeField(null=True, editable=False)
    sync_job_id = models.CharField(max_length=40, blank=True, editable=False)
    synced_at = models.DateTimeField(null=True, editable=False)
    sync_problem = models.TextField(blank=True, editable=False)

    def get_absolute_url(self) -> str:
        return reverse("knowledge:detail", args=[self.id])

    @property
    def is_trusted(self) -> bool:
        return not self.source if self.trusted is None else self.trusted

    def clean(self) -> None:
        if self.source and not (git.GIT_URL.match(self.source) or self.source.startswith("/")):
            raise ValidationError({"source": "Give a git URL, or a folder's full path."})

    @transaction.atomic
    def commit(self, actor: User | None) -> None:
        stored = (None if self._state.adding else self.lock(self.pk)) or type(self)()
        if stored.source and not self.source and self.trusted is None:
            # What came from the source stays.
            self.trusted = False
        if actor and not actor.has_role(Role.ADMIN):
            self._refuse_admin_changes(stored)
        for name in ("revision", "next_sync_at", "sync_job_id", "synced_at", "sync_problem"):
            setattr(self, name, getattr(stored, name))
        if (self.source, self.ref, self.sync_minutes) != (stored.source, stored.ref, stored.sync_minutes):
            self.next_sync_at, self.sync_problem = timezone.now() if self.source else None, ""
        super().commit(actor)

    def _refuse_admin_changes(self, stored: Self) -> None:
        if changed := [name for name in FOR_ADMINS if (getattr(self, name) or None) != (getattr(stored, name) or None)]:
            raise Forbidden(f"Only an admin can set a collection's {changed[0]}.")
        if self.is_trusted and not stored.is_trusted:
            raise Forbidden("Only an admin can mark a collection as trusted.")


class Document(models.Model):
    """A path in a collection. Its status is that of its newest edition."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        READY = "ready"
        FAILED = "failed"

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="documents", db_index=False)
    path = models.CharField(max_length=limits.MAX_PATH_LENGTH)
    status = models.CharField(max_length=6, choices=Status, default=Status.QUEUED)
    problem = models.TextField(blank=True)
    pages = models.PositiveIntegerField(default=0)
    size = models.PositiveBigIntegerField(default=0)
    digest = models.CharField(max_length=64, blank=True)
    # For one from the source: what tells, without reading it, whether it has changed there.
    stamp = models.CharField(max_length=100, blank=True)
    # Who is indexing it. Each claim and each upload raises the attempt, which fences the writes of an earlier one.
    worker = models.CharField(max_length=100, blank=True)
    attempt = models.PositiveIntegerField(default=0)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["path"]
        constraints = [models.UniqueConstraint(fields=["collection", "path"], name="one_document_per_path")]
        indexes = [models.Index(fields=["updated_at"], condition=models.Q(status="queued"), name="queued_documents")]

    def __str__(self) -> str:
        return self.path

    def get_absolute_url(self) -> str:
        return reverse("knowledge:document", args=[self.collection_id, self.pk])


class Edition(models.Model):
    """One upload of a document. Only the live one is searched, and an older one is kept while a citation needs it."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="editions")
    # In Django's default storage.
    stored_as = models.CharField(max_length=100)
    is_live = models.BooleanField(default=False)
    # The model that has embedded all its passages, if one has.
    embedded_with = models.TextField(blank=True)
    retired_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["embedded_with"], condition=models.Q(is_live=True), name="live_editions")]
        constraints = [
            models.UniqueConstraint(fields=["document"], condition=models.Q(is_live=True), name="one_live_edition")
        ]

    def __str__(self) -> str:
        return self.stored_as


class Page(models.Model):
    edition = models.ForeignKey(Edition, models.CASCADE, related_name="pages", db_index=False)
    number = models.PositiveIntegerField()
    text = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["edition", "number"], name="one_page_of_each_number")]

    def __str__(self) -> str:
        return f"Page {self.number}"


class Passage(models.Model):
    edition = models.ForeignKey(Edition, models.CASCADE, related_name="passages")
    page = models.PositiveIntegerField()
    # Where in the page's text it starts.
    start = models.PositiveIntegerField()
    heading = models.TextField(blank=True)
    text = models.TextField()
    # As `retrieval` packs them.
    terms = models.BinaryField()
    vector = models.BinaryField(default=b"")

    def __str__(self) -> str:
        return self.text[:80]


class Citation(models.Model):
    """A passage that a run retrieved, under the number by which an answer may cite it."""

    home = models.ForeignKey(Transcript, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    call_id = models.CharField(max_length=40)
    # A result of a web search has no collection and no edition. It has a `url`, and its title is in `path`.
    collection = models.ForeignKey(Collection, models.CASCADE, null=True, related_name="+")
    url = models.TextField(blank=True)
    # Null once the document has been deleted.
    edition = models.ForeignKey(Edition, models.SET_NULL, null=True, related_name="citations")
    path = models.CharField(max_length=limits.MAX_PATH_LENGTH)
    page = models.PositiveIntegerField()
    start = models.PositiveIntegerField()
    quote = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["home", "number"], name="one_citation_of_each_number")]

    def __str__(self) -> str:
        return f"[{self.number}] {self.path}"

    def get_absolute_url(self) -> str:
        return self.url or reverse("knowledge:citation", args=[self.pk])
