import os
import secrets
import subprocess
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone

from agents.runs.models import Transcript
from primer_site.core import access
from primer_site.core.db import locks
from primer_site.core.definitions.base import Definition
from primer_site.core.definitions.destinations import Destination, give_again
from primer_site.core.errors import Conflict, Forbidden
from primer_site.core.fields import GroupList
from primer_site.core.ids import new_id
from primer_site.core.models import Role, User
from primer_site.core.outbound import git
from primer_site.core.runtime import jobs
from primer_site.core.secrets import EncryptedField

MAX_TOKEN_LENGTH = 4000
# What only primer sets, and an edit must not write back as it was when it was read.
KEPT_BY_PRIMER = ("used_bytes", "measure_after", "status", "problem", "commit_hash")


def new_storage_key() -> str:
    return secrets.token_hex(8)


class Repository(Destination):
    """A git repository from which workspaces may start."""

    id_prefix = "repository"
    secret_fields = ("token",)
    address_fields = ("url",)

    url = models.CharField(
        "URL",
        max_length=2000,
        validators=[git.validate_source],
        help_text="https://, ssh://, git:// or file://, or the full path of a repository on the workers.",
    )
    token = EncryptedField(
        default="",
        blank=True,
        validators=[MaxLengthValidator(MAX_TOKEN_LENGTH)],
        help_text="For a private repository over HTTPS. It needs only to read, and no agent or command ever sees it.",
    )
    groups = GroupList(help_text="Only their members, and admins, may start from it. With none, everyone may.")

    class Meta(Destination.Meta):
        verbose_name_plural = "repositories"

    def get_absolute_url(self) -> str:
        return reverse("workspaces:repositories")

    def clean(self) -> None:
        problems, stored = {}, self.stored()
        if self.url and not (git.GIT_URL.match(self.url) or self.url.startswith("/")):
            problems["url"] = ValidationError("Give a git URL, or a path that starts with a slash.", "invalid")
        elif _is_in_a_workspace(self.url):
            problems["url"] = ValidationError("Agents can write to a workspace, so git never reads one.", "invalid")
        if not str(self.token).isprintable():
            problems["token"] = ValidationError("A token is one line of text.", "invalid")
        # A harness asks for its own secrets again.
        elif stored and stored.url != self.url and self.keeps_secret("token", stored) and not self.changed_with:
            problems["token"] = give_again("the token")
        if problems:
            raise ValidationError(problems)


def _is_in_a_workspace(url: str) -> bool:
    path = unquote(urlsplit(url).path) if url.startswith("file://") else url
    workspaces = os.path.realpath(settings.PRIMER_DATA_DIR / "workspaces")
    return path.startswith("/") and path.isprintable() and Path(os.path.realpath(path)).is_relative_to(workspaces)


def ref_field() -> "models.CharField[str, str]":
    return models.CharField(
        max_length=255,
        blank=True,
        default="",
        db_default="",
        validators=[git.validate_ref],
        help_text="A branch, a tag or a commit. The repository's default branch if left blank.",
    )


class Workspace(Definition):
    """A folder that outlives its sessions. Whatever uses one says so in the registry `users_of`."""

    class Status(models.TextChoices):
        READY = "ready"
        CLONING = "cloning"
        FAILED = "failed"

    id_prefix = "workspace"
    CLONE_JOB = "clone_repository"

    owner = models.ForeignKey(User, models.PROTECT, related_name="workspaces")
    shared_with_operators = models.BooleanField(
        default=False, help_text="Operators and admins can read and change its files, as with a trigger's sessions."
    )
    network_allowed = models.BooleanField(
        "allow network",
        default=False,
        help_text="Commands can reach whatever the worker can, including services on its own machine.",
    )
    repository = models.ForeignKey(
        Repository, models.SET_NULL, null=True, blank=True, related_name="+", help_text="It starts as a clone of this."
    )
    ref = ref_field()
    status = models.CharField(max_length=7, choices=Status, default=Status.READY, db_default="ready", editable=False)
    problem = models.TextField(blank=True, default="", db_default="", editable=False, help_text="Why the clone failed.")
    commit_hash = models.CharField(max_length=64, blank=True, default="", db_default="", editable=False)
    # In the folder's name, so that whoever takes a deleted workspace's id never meets its files.
    storage_key = models.CharField(max_length=16, default=new_storage_key, editable=False)
    used_bytes = models.PositiveBigIntegerField(default=0, editable=False, help_text="What counts against its quota.")
    # Until then `used_bytes` is trusted. Empty if the folder has never been measured.
    measure_after = models.DateTimeField(null=True, default=timezone.now, editable=False)

    class Meta:
        ordering = ["-created_at", "id"]

    def get_absolute_url(self) -> str:
        return reverse("workspaces:detail", args=[self.pk])

    @property
    def storage(self) -> Path:
        """Holds the folder, and beside it what commands must not touch."""
        return settings.PRIMER_DATA_DIR / "workspaces" / f"{self.id}.{self.storage_key}"

    @property
    def quota_bytes(self) -> int | None:
        return settings.PRIMER_WORKSPACE_QUOTA_MB * 2**20 or None

    def folder(self) -> Path:
        """Where the files are. It is made on first use."""
        folder = self.storage / "files"
        folder.mkdir(parents=True, exist_ok=True)
        # A command may have taken the permissions away.
        folder.chmod(0o700)
        return folder

    @transaction.atomic
    def commit(self, actor: User | None) -> None:
        stored = self.lock(self.pk)
        is_granted = self.network_allowed and not (stored and stored.network_allowed)
        if is_granted and actor and not actor.has_role(Role.ADMIN):
            raise Forbidden("Only an admin can allow a workspace to use the network.")
        if stored:
            for name in KEPT_BY_PRIMER:
                setattr(self, name, getattr(stored, name))
        elif self.repository:
            access.require(self.owner, access.USE, self.repository)
            self.status = self.Status.CLONING
        super().commit(actor)
        if self.repository and not stored:
            self.clone_job = jobs.start_job(self.CLONE_JOB, self.storage_id, actor, f"Clone {self.repository}")

    def clean(self) -> None:
        stored = self.stored()
        if stored and (stored.repository_id, stored.ref) != (self.repository_id, self.ref):
            detail = "What a workspace started from cannot be changed. Create another."
            raise ValidationError({"repository": ValidationError(detail, "immutable")})
        if self.ref and not (stored or self.repository_id):
            raise ValidationError({"ref": ValidationError("A ref needs a repository.", "invalid")})

    @property
    def storage_id(self) -> dict[str, str]:
        """Lookups that find it, and never a later workspace with the same id."""
        return {"id": self.id, "storage_key": self.storage_key}

    def require_ready(self) -> None:
        if self.status == self.Status.CLONING:
            raise Conflict("The workspace's repository is still being cloned. Try again shortly.", "cloning")
        if self.status == self.Status.FAILED:
            raise Conflict(f"The workspace's repository could not be cloned. {self.problem}", "clone_failed")

    @transaction.atomic
    def remove(self, actor: User | None) -> None:
        erase = partial(erase_folder, self.storage)
        locks.take_definitions()
        # A chat that uses it is known only by the link that is cut next.
        self._require_removable(actor)
        # Someone else may take the id, and a failed session that is retried must not find their files under it.
        Transcript.objects.filter(workspace_id=self.id).update(workspace_id="")
        super().remove(actor)
        transaction.on_commit(erase)


def erase_folder(storage: Path) -> None:
    # Commands leave read-only and very deep folders, and shutil.rmtree fails on both.
    if storage.exists():
        subprocess.run(["chmod", "-R", "u+rwX", storage], check=False)
        subprocess.run(["rm", "-rf", storage], check=False)


def create_workspace(
    owner: User, *, shared_with_operators: bool = False, repository: Repository | None = None, ref: str = ""
) -> Workspace:
    """For a chat, or a session that names none. It writes one row and nothing on disk: the session does any clone."""
    return Workspace.objects.create(
        id=new_id(Workspace.id_prefix, digits=16),
        owner=owner,
        shared_with_operators=shared_with_operators,
        repository=repository,
        ref=ref,
        status=Workspace.Status.CLONING if repository else Workspace.Status.READY,
    )


class FileChange(models.Model):
    """What one write, edit, upload or deletion did to a file."""

    class Action(models.TextChoices):
        CREATED = "created"
        CHANGED = "changed"
        DELETED = "deleted"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="changes")
    path = models.TextField()
    action = models.CharField(max_length=10, choices=Action)
    lines = models.JSONField(default=list, blank=True, help_text="The diff, as a list of {kind, text}.")
    added = models.PositiveIntegerField(default=0)
    removed = models.PositiveIntegerField(default=0)
    note = models.CharField(max_length=200, blank=True, help_text="Why the diff is missing or cut.")
    is_uncertain = models.BooleanField(
        default=False, db_default=False, help_text="In a chat: another conversation's command may have made it."
    )
    username = models.CharField(max_length=150)
    # These are empty for what a person did directly.
    agent_id = models.CharField(max_length=63, blank=True)
    transcript_id = models.CharField(max_length=63, blank=True, db_index=True)
    run_id = models.CharField(max_length=63, blank=True, db_index=True)
    call_id = models.CharField(max_length=63, blank=True, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.path} {self.action}"
