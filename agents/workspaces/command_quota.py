"""Holding a command to the quota. No kernel limit on a folder is open to an unprivileged process.

So the folder is measured while the command runs. A command can write much between two looks, and what it added past
the quota is removed when it ends.
"""

import asyncio
import os
import stat
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from django.db import InterfaceError, OperationalError
from django.template.defaultfilters import pluralize
from django.utils import timezone

from agents.workspaces import quotas
from agents.workspaces.command_changes import Stamps, is_recorded, stamp_of
from agents.workspaces.models import Workspace
from agents.workspaces.paths import FileError
from agents.workspaces.sandbox import MAX_FILE_BYTES
from primer_site.core.runtime.event_loop import db
from primer_site.core.text import storable

LOOK_SECONDS = 0.1
# Pause this many times as long as a walk took, so that watching a large folder takes a tenth of a core at most.
PAUSE_PER_WALK_TIME = 9


@dataclass(frozen=True)
class Contents:
    size: int
    largest_file: int
    # Hashes, since there may be very many.
    paths: set[int]
    inodes: set[int]
    stamps: Stamps

    @classmethod
    def of(cls, folder: Path) -> Self:
        size, largest, paths, inodes = 0, 0, set(), set()
        stamps = {}
        for place, status, cost in quotas.costs_in(folder):
            if is_recorded(place.path, status):
                stamps[place.path] = stamp_of(status)
            size, largest = size + cost, max(largest, status.st_size)
            paths.add(hash(place.path))
            inodes.add(status.st_ino)
        return cls(size, largest, paths, inodes, stamps)


@dataclass(frozen=True)
class Allowance:
    workspace: Workspace
    folder: Path
    before: Contents
    room: int
    # The limit that applies, as text for an error.
    limit: str
    began_at: datetime

    @classmethod
    async def of(cls, workspace: Workspace) -> Self:
        began_at, folder = timezone.now(), await asyncio.to_thread(workspace.folder)
        before = await asyncio.to_thread(Contents.of, folder)
        return cls(workspace, folder, before, *await db(_room_at, workspace, before.size), began_at)

    @property
    def max_file_bytes(self) -> int:
        return min(self.room + self.before.largest_file, MAX_FILE_BYTES) if self.room else 0

    async def until_passed(self) -> str:
        """Returns the reason to stop the command. The owner's other workspaces may use up the room too."""
        most, limit, pause = self.before.size + self.room, self.limit, LOOK_SECONDS
        while True:
            await asyncio.sleep(pause)
            began = time.monotonic()
            with suppress(FileError):
                size = await asyncio.to_thread(quotas.size_of, self.folder)
                pause = max(LOOK_SECONDS, (time.monotonic() - began) * PAUSE_PER_WALK_TIME)
                if self.before.size < size <= most:
                    with suppress(OperationalError, InterfaceError):
                        room, limit = await db(_room_at, self.workspace, size)
                        most = size + room if room else 0
                if size > max(most, self.before.size):
                    return f"it passed {limit}"

    async def settle(self) -> tuple[str, int]:
        """Once the command has ended. Gives what to tell the model, if anything, and the room that is left."""
        most, size, note = self.before.size + self.room, None, ""
        with suppress(FileError, OperationalError, InterfaceError):
            size = await asyncio.to_thread(quotas.size_of, self.folder)
            if size > most:
                note = f"The command passed {self.limit}. Delete some files."
                written = self.workspace.changes.filter(created_at__gte=self.began_at).values_list("path", flat=True)
                if count := await asyncio.to_thread(self._remove_newest, size - most, await db(set, written)):
                    note = f"The command passed {self.limit}, so the last {count:,} file{pluralize(count)} or "
                    note += f"folder{pluralize(count)} that it made {pluralize(count, 'was,were')} removed."
                size = await asyncio.to_thread(quotas.size_of, self.folder)
            await db(quotas.note_size, self.workspace, size)
        return note, 0 if size is None else max(most - size, 0)

    def _remove_newest(self, excess: int, written_by_others: set[str]) -> int:
        """Delete only files that the command created, never one that existed before, even if it was renamed."""
        made, inodes = [], set()
        for place, status, cost in quotas.costs_in(self.folder):
            inodes.add(status.st_ino)
            is_old = hash(place.path) in self.before.paths or status.st_ino in self.before.inodes
            if not is_old and storable(place.path) not in written_by_others:
                # A folder can only go after what it holds, so files come first.
                made.append((not stat.S_ISDIR(status.st_mode), status.st_ctime_ns, place.path, cost))
        if not self.before.inodes <= inodes:
            # It deleted something, and a new file may be the only copy, as after gzip.
            excess -= min(MAX_FILE_BYTES, self.room)
        made.sort(key=lambda entry: (entry[0], entry[1] if entry[0] else len(entry[2])), reverse=True)
        to_remove = set()
        for _, _, path, cost in made:
            if excess > 0:
                to_remove.add(path)
                excess -= cost
        removed = 0
        for place, status, _ in quotas.costs_in(self.folder, stat.S_IRWXU) if to_remove else ():
            if place.path in to_remove:
                with suppress(OSError):
                    (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(place.name, dir_fd=place.folder)
                    removed += 1
        return removed


def _room_at(workspace: Workspace, size: int) -> tuple[int, str]:
    quotas.note_size(workspace, size)
    room, limit = quotas.room_left_with_disk(workspace)
    return max(room, 0), limit
