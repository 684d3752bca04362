"""What has changed in a workspace since a snapshot: as a patch, and as diffs for a page."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from posixpath import basename
from typing import Any

from agents.workspaces.diffs import MAX_COMPARED_BYTES, Diff, diff_of
from agents.workspaces.models import FileChange, Workspace
from agents.workspaces.paths import SKILLS_FOLDER, NoSuchFile, locate
from agents.workspaces.snapshots.blobs import Blobs, name_of
from agents.workspaces.snapshots.listing import FILE, LINK, PROGRAM, Entry, Listing, list_files, read_entry
from agents.workspaces.snapshots.store import Snapshots
from primer_site.core.errors import TooLarge
from primer_site.core.outbound import git
from primer_site.core.text import storable

MAX_PATCHED_BYTES = 64 * 2**20
MAX_IGNORE_BYTES = 2**20
KINDS = {FILE: "a file", PROGRAM: "an executable file", LINK: "a link"}
# No line inside a file's part starts so, since each has a sign or a length in front.
NEXT_FILE = re.compile(rb"^(?=diff --git )", re.MULTILINE)


@contextmanager
def changes_since(workspace: Workspace, snapshot: str | None) -> Iterator["Comparison"]:
    """With no snapshot, since the workspace was empty."""
    before = Snapshots(workspace).read(snapshot) if snapshot else {}
    now = list_files(workspace.folder(), before, name_of)
    with tempfile.TemporaryDirectory(prefix="primer-changes-", ignore_cleanup_errors=True) as scratch:
        yield Comparison(workspace, before, now, Path(scratch))


@dataclass
class Comparison:
    workspace: Workspace
    before: Listing
    now: Listing
    scratch: Path

    @cached_property
    def paths(self) -> list[str]:
        """Those that have changed."""
        old, new = ({path: entry[:2] for path, entry in each.items()} for each in (self.before, self.now))
        # primer puts a skill's files there, so they are none of the agent's work.
        paths = old.keys() | {path for path in new if not path.startswith(f"{SKILLS_FOLDER}/")}
        return sorted(path for path in paths if old.get(path) != new.get(path))

    @cached_property
    def ignored(self) -> set[str]:
        """The new files that a .gitignore covered when the snapshot was taken. A later one hides nothing."""
        new = [path for path in self.paths if path not in self.before]
        rules = {
            path: each for path, each in self.before.items() if basename(path) == ".gitignore" and each.mode != LINK
        }
        if not (new and rules):
            return set()
        (tree := self.scratch / "rules").mkdir()
        for path, entry in rules.items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            (tree / path).write_bytes(self._old_blobs.read(entry.blob, MAX_IGNORE_BYTES))
        run = git.new_repository(self.scratch / "rules.git", tree)
        # Only the names matter, so any blob will do.
        _stage(run, dict.fromkeys(new, next(iter(rules.values()))))
        found = run("ls-files", "-z", "--cached", "--ignored", "--exclude-per-directory=.gitignore")
        return {os.fsdecode(path) for path in found.split(b"\0")[:-1]}

    def patch(self, paths: list[str]) -> bytes:
        """It is UTF-8: git quotes odd names, and a file in another encoding is given as binary."""
        if not paths:
            return b""
        size = sum(each[path].size for each in (self.before, self.now) for path in paths if path in each)
        if size > MAX_PATCHED_BYTES:
            raise TooLarge(
                f"The changed files hold {size // 2**20:,} MB, and a patch may hold {MAX_PATCHED_BYTES // 2**20} MB. "
                "Leave out the ignored files, or delete the large ones from the workspace."
            )
        repository = self.scratch / "patch.git"
        run = git.new_repository(repository)
        (repository / "objects/info/alternates").write_text(f"{self._old_blobs.folder.absolute()}\n")
        old = {path: self.before[path] for path in paths if path in self.before}
        new = {path: entry for path in paths if (entry := self._copy(path, Blobs(repository / "objects")))}
        trees = []
        for listing in (old, new):
            (repository / "index").unlink(missing_ok=True)
            _stage(run, listing)
            trees.append(run("write-tree").decode().strip())
        compare = ["diff-tree", "-r", "--patch", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv", *trees]
        if _is_text(patch := run(*compare)):
            return patch
        (repository / "info/attributes").write_text("* -diff\n")
        # Attributes do not apply to a link, whose target may be in another encoding too.
        run("config", "diff.default.binary", "true")
        both = zip(NEXT_FILE.split(patch), NEXT_FILE.split(run(*compare)), strict=True)
        return b"".join(as_text if _is_text(as_text) else as_binary for as_text, as_binary in both)

    def describe(self, path: str) -> dict[str, Any]:
        """With the fields of a FileChange."""
        blobs, old = Blobs(self.scratch / "shown"), self.before.get(path)
        new = self.now.get(path)
        if max(entry.size for entry in (old, new) if entry) > MAX_COMPARED_BYTES:
            diff = Diff(note="The file is too large to compare.")
        else:
            new = self._copy(path, blobs)
            before = self._old_blobs.read(old.blob, MAX_COMPARED_BYTES) if old else b""
            diff = diff_of(before, blobs.read(new.blob, MAX_COMPARED_BYTES) if new else b"")
        note = diff.note
        if new and new.mode != (old.mode if old else FILE):
            note = f"It is {'now ' if old else ''}{KINDS[new.mode]}. {note}".strip()
        action = FileChange.Action.CHANGED if new else FileChange.Action.DELETED
        if not old:
            action = FileChange.Action.CREATED
        facts = {"path": path, "action": action.value, "note": note, "is_ignored": path in self.ignored}
        return storable(asdict(diff) | facts)

    @property
    def _old_blobs(self) -> Blobs:
        return Snapshots(self.workspace).blobs

    def _copy(self, path: str, blobs: Blobs) -> Entry | None:
        """The file as it is by now. None if it is gone."""
        if path in self.now:
            with suppress(NoSuchFile), locate(self.workspace.folder(), path, follow_last_link=False) as place:
                return read_entry(place, os.stat(place.name, dir_fd=place.folder, follow_symlinks=False), blobs.add)
        return None


def _stage(run: git.Git, listing: Listing) -> None:
    lines = (f"{entry.mode} {entry.blob}\t".encode() + os.fsencode(path) + b"\0" for path, entry in listing.items())
    run("update-index", "-z", "--index-info", given=b"".join(lines))


def _is_text(patch: bytes) -> bool:
    try:
        return "\0" not in patch.decode()
    except UnicodeDecodeError:
        return False
