"""The files that an agent made or changed in a turn, which are shown under its answer."""

import os
import stat
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath

from django.db.models import Max, OuterRef, Subquery

from agents.runs.models import Run
from agents.workspaces import files, tables
from agents.workspaces.downloads import IMAGE_TYPES
from agents.workspaces.models import FileChange, Workspace
from agents.workspaces.paths import FileError, locate
from agents.workspaces.searching import SKIPPED_FOLDERS
from agents.workspaces.walking import walk
from primer_site.core.text import storable
from toolsets.contract import CallContext

MOST_RECORDED = 50
MOST_SHOWN = 20
# A shared volume's clock may differ from ours.
CLOCK_SLACK = timedelta(seconds=2)

# By path: the size and the time of the last write.
Stamps = dict[str, tuple[int, int]]


@dataclass(frozen=True)
class MadeFile:
    entry: files.Entry
    has_changed_since: bool

    @property
    def is_image(self) -> bool:
        return PurePosixPath(self.entry.name).suffix.lower() in IMAGE_TYPES

    @property
    def is_table(self) -> bool:
        return self.entry.name.lower().endswith(tables.SUFFIXES)


@dataclass(frozen=True)
class Made:
    files: list[MadeFile]
    has_more: bool


def stamp_of(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def is_of_interest(path: str, status: os.stat_result) -> bool:
    """Hidden files and installed packages are not."""
    names = path.split("/")
    return stat.S_ISREG(status.st_mode) and not any(name[:1] == "." or name in SKIPPED_FOLDERS for name in names)


def stamps_in(folder: Path) -> Stamps:
    """Raises FileError if a running command moves a folder at the wrong moment."""
    with locate(folder, "") as top:
        return {place.path: stamp_of(status) for place, status in walk(top) if is_of_interest(place.path, status)}


def record_command(workspace: Workspace, before: Stamps, after: Stamps, began_at: datetime, by: CallContext) -> None:
    # Another session or a person may have written meanwhile.
    by_others = set(workspace.changes.filter(created_at__gte=began_at).values_list("path", flat=True))
    paths = [path for path in before | after if before.get(path) != after.get(path) and path not in by_others]
    paths.sort(key=lambda path: (path not in after, path.count("/"), path))
    is_cut = len(paths) > MOST_RECORDED
    cut_note = f" {MOST_RECORDED} of the {len(paths):,} files that it changed are listed." if is_cut else ""
    action = FileChange.Action
    FileChange.objects.bulk_create(
        FileChange(
            workspace=workspace,
            path=storable(path),
            action=action.DELETED if path not in after else action.CHANGED if path in before else action.CREATED,
            note=f"A command {'wrote' if path in after else 'deleted'} it, so there is no diff.{cut_note}",
            username=by.username,
            agent_id=by.agent_id,
            transcript_id=by.transcript_id,
            run_id=by.run_id,
            call_id=by.call_id,
        )
        for path in paths[:MOST_RECORDED]
    )


def made_in(workspace: Workspace, turn_ids: Collection[str]) -> dict[str, Made]:
    """By the id of the turn's run. What its subagents made counts too, and what has been deleted does not."""
    turn = Subquery(Run.objects.filter(id=OuterRef("run_id")).values("root_id"))
    changes = workspace.changes.annotate(turn=turn).filter(turn__in=turn_ids).exclude(action=FileChange.Action.DELETED)
    written: dict[str, list[tuple[str, datetime]]] = defaultdict(list)
    for turn_id, path, at in changes.values_list("turn", "path").annotate(at=Max("created_at")).order_by("path"):
        written[turn_id].append((path, at))
    if not written:
        return {}
    later = workspace.changes.filter(created_at__gt=min(at for paths in written.values() for _, at in paths))
    last_changed = dict(later.order_by().values_list("path").annotate(Max("created_at")))
    return {turn_id: _still_there(workspace.folder(), paths, last_changed) for turn_id, paths in written.items()}


def _still_there(folder: Path, written: list[tuple[str, datetime]], last_changed: dict[str, datetime]) -> Made:
    found: list[MadeFile] = []
    for path, at in written:
        with suppress(FileError):
            if (entry := files.describe(folder, path)).kind == "file":
                if len(found) == MOST_SHOWN:
                    return Made(found, has_more=True)
                found.append(MadeFile(entry, last_changed.get(path, at) > at or entry.modified_at > at + CLOCK_SLACK))
    return Made(found, has_more=False)
