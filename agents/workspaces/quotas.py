"""Workspace sizes and quotas. The row caches the size, and walking the folder corrects it."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.models import F, Sum
from django.db.models.functions import Greatest
from django.utils import timezone

from agents.workspaces.models import Workspace
from agents.workspaces.paths import FileError, Place, locate
from agents.workspaces.walking import READ, walk
from primer_site.core.accounts import quotas
from primer_site.core.accounts.quotas import BLOCK_BYTES, OverQuota
from primer_site.core.files import disk_space
from primer_site.core.models import User

# A figure is trusted for this many times as long as its walk took, so a large workspace is not walked at each write.
TRUSTED_FOR_WALKS = 50


def cost_of_size(size: int) -> int:
    return max(-(-size // BLOCK_BYTES), 1) * BLOCK_BYTES


def cost_of(status: os.stat_result) -> int:
    """A sparse file counts in full, since a backup or a download fills it in."""
    return cost_of_size(max(status.st_size, status.st_blocks * 512))


def costs_in(folder: Path, permissions: int = READ) -> Iterator[tuple[Place, os.stat_result, int]]:
    """Raises FileError if a running command moves a folder at the wrong moment."""
    linked: set[int] = set()
    with locate(folder, "") as top:
        for place, status in walk(top, permissions):
            is_counted = status.st_ino in linked
            if status.st_nlink > 1:
                linked.add(status.st_ino)
            yield place, status, BLOCK_BYTES if is_counted else cost_of(status)


def size_of(folder: Path) -> int:
    return sum(cost for _, _, cost in costs_in(folder))


def measure(workspace: Workspace) -> None:
    began = time.monotonic()
    with suppress(FileError):
        size = size_of(workspace.folder()) if workspace.storage.exists() else 0
        note_size(workspace, size, trusted_seconds=(time.monotonic() - began) * TRUSTED_FOR_WALKS)


def note_size(workspace: Workspace, size: int, trusted_seconds: float = 0) -> None:
    row = Workspace.objects.filter(pk=workspace.pk)
    if trusted_seconds > 1 or not row.filter(used_bytes=size, measure_after__isnull=False).exists():
        row.update(used_bytes=size, measure_after=timezone.now() + timedelta(seconds=trusted_seconds))


def add_bytes(workspace: Workspace, growth: int) -> None:
    Workspace.objects.filter(pk=workspace.pk).update(used_bytes=Greatest(F("used_bytes") + growth, 0))


def bytes_in_workspaces_of(user: User) -> int:
    own = Workspace.objects.filter(owner=user)
    # A walk is too slow for a transaction. Each writer asks once before it begins one.
    if not connection.in_atomic_block:
        for workspace in own.filter(measure_after=None):
            measure(workspace)
    return own.aggregate(size=Sum("used_bytes", default=0))["size"]


def room_left(workspace: Workspace) -> tuple[int, str]:
    """The bytes that it may still take, and the words for what sets that limit."""
    for_user = quotas.room_left(workspace.owner), quotas.describe(workspace.owner)
    used = Workspace.objects.filter(pk=workspace.pk).values_list("used_bytes", flat=True).first() or 0
    quota_mb = settings.PRIMER_WORKSPACE_QUOTA_MB
    return min(for_user, (quotas.in_bytes(quota_mb) - used, f"this workspace's quota of {quota_mb:,} MB"))


def room_left_with_disk(workspace: Workspace) -> tuple[int, str]:
    """As `room_left`, unless the disk has less."""
    return min(room_left(workspace), (disk_space.room_for_files(), "the room left in storage"))


def require_room(workspace: Workspace, growth: int) -> None:
    """To hold against other writes at the same time, call it with the owner locked."""
    if growth > 0:
        room, limit = room_left(workspace)
        if growth > room:
            raise OverQuota(f"This would pass {limit}. Delete some files, or ask an admin to raise the quota.")


def check_before_writing(workspace: Workspace, growth: int) -> None:
    """Outside a transaction. Nobody is refused on an old figure."""
    is_trusted = workspace.measure_after and workspace.measure_after > timezone.now()
    if not is_trusted or growth > room_left(workspace)[0]:
        measure(workspace)
    require_room(workspace, growth)
    if growth > 0:
        disk_space.require_room(growth)
