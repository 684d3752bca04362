import secrets
import subprocess
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone

from agents.runs.models import Transcript
from primer_site.core.db import locks
from primer_site.core.definitions.base import Definition
from primer_site.core.errors import Forbidden
from primer_site.core.ids import new_id
from primer_site.core.models import Role, User


def new_storage_key() -> str:
    return secrets.token_hex(8)


class Workspace(Definition):
    """A folder that outlives its sessions. Whatever uses one says so in the registry `users_of`."""

    id_prefix = "workspace"

    owner = models.ForeignKey(User, models.PROTECT, related_name="workspaces")
    shared_with_operators = models.BooleanField(
        default=False, help_text="Operators and admins can read and change its files, as with a trigger's sessions."
    )
    network_allowed = models.BooleanField(
        "allow network",
        default=False,
        help_text="Commands can reach whatever the worker can, including services on its own machine.",
    )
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
            self.used_bytes, self.measure_after = stored.used_bytes, stored.measure_after
        super().commit(actor)

    @transaction.atomic
    def remove(self, actor: User | None) -> None:
        erase = partial(_erase, self.storage)
        locks.take_definitions()
        # A chat that uses it is known only by the link that is cut next.
        self._require_removable(actor)
        # Someone else may take the id, and a failed session that is retried must not find their files under it.
        Transcript.objects.filter(workspace_id=self.id).update(workspace_id="")
        super().remove(actor)
        transaction.on_commit(erase)


def _erase(storage: Path) -> None:
    # Commands leave read-only and very deep folders, and shutil.rmtree fails on both.
    if storage.exists():
        subprocess.run(["chmod", "-R", "u+rwX", storage], check=False)
        subprocess.run(["rm", "-rf", storage], check=False)


def create_workspace(owner: User, *, shared_with_operators: bool = False) -> Workspace:
    """A new, empty workspace, for a chat, or a session that names none. It writes one row and nothing on disk."""
    return Workspace.objects.create(
        id=new_id(Workspace.id_prefix, digits=16), owner=owner, shared_with_operators=shared_with_operators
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
