"""A workspace's snapshots. Each is a listing under a name, and they share one copy of each file's contents."""

import json
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from agents.workspaces.models import Workspace
from agents.workspaces.quotas import cost_of_size
from agents.workspaces.snapshots.blobs import Blobs, name_of
from agents.workspaces.snapshots.listing import Entry, Listing, list_files
from primer_site.core.accounts.quotas import OverQuota
from primer_site.core.errors import Conflict, Refusal
from primer_site.core.files import disk_space

# Snapshots count toward no quota, so they have a limit of their own: this many times the workspace's.
QUOTAS_KEPT = 2


@dataclass(frozen=True)
class Snapshots:
    workspace: Workspace

    @property
    def folder(self) -> Path:
        return self.workspace.storage / "snapshots"

    @property
    def blobs(self) -> Blobs:
        return Blobs(self.folder / "objects")

    def names(self) -> list[str]:
        """Oldest first."""
        return [path.stem for path in sorted(self.folder.glob("*.json"), key=os.path.getmtime)]

    def read(self, name: str) -> Listing:
        try:
            stored = json.loads((self.folder / f"{name}.json").read_bytes())
        except FileNotFoundError:
            raise Conflict("The copy of the files as they were has been lost.", "no_baseline") from None
        return {path: Entry(*fields) for path, fields in stored.items()}

    def take(self, name: str, unneeded: Collection[str] = ()) -> None:
        """A name that is taken stays as it is, since the files may have changed under a later attempt of its run."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "lock"):
            self._forget(unneeded)
            if name in (names := self.names()):
                return
            try:
                listing = list_files(self.workspace.folder(), self.read(names[-1]) if names else {}, self._storing())
                (draft := self.folder / "draft").write_text(json.dumps(listing))
            except (Refusal, OSError):
                self._drop_unused_blobs()
                raise
            draft.rename(self.folder / f"{name}.json")

    def _forget(self, names: Collection[str]) -> None:
        for name in names:
            (self.folder / f"{name}.json").unlink(missing_ok=True)
        if names:
            self._drop_unused_blobs()

    def _drop_unused_blobs(self) -> None:
        self.blobs.keep_only({entry.blob for name in self.names() for entry in self.read(name).values()})

    def _storing(self) -> Callable[[BinaryIO, int], str]:
        room = disk_space.room_for_files()
        if quota := self.workspace.quota_bytes:
            room = min(room, QUOTAS_KEPT * quota - self.blobs.size())

        def store(file: BinaryIO, size: int) -> str:
            nonlocal room
            if self.blobs.path_of(name := name_of(file, size)).exists():
                return name
            if (room := room - cost_of_size(size)) < 0:
                raise OverQuota("There was no room for a copy of the files. Delete this workspace's older sessions.")
            return self.blobs.add(file, size)

        return store
