"""The files that an agent made or changed in a turn, which are shown under its answer."""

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
from agents.workspaces.paths import FileError

MAX_SHOWN = 20
# A shared volume's clock may differ from ours.
CLOCK_SLACK = timedelta(seconds=2)


@dataclass(frozen=True)
class MadeFile:
    entry: files.Entry
    has_changed_since: bool
    # Another conversation's command may have written it.
    is_uncertain: bool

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

    @property
    def for_readers(self) -> list[MadeFile]:
        return [file for file in self.files if not file.is_uncertain]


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
    uncertain = set(changes.filter(is_uncertain=True).values_list("turn", "path"))
    return {
        turn_id: _still_there(
            workspace.folder(), paths, last_changed, {path for of, path in uncertain if of == turn_id}
        )
        for turn_id, paths in written.items()
    }


def _still_there(
    folder: Path, written: list[tuple[str, datetime]], last_changed: dict[str, datetime], uncertain: set[str]
) -> Made:
    found: list[MadeFile] = []
    for path, at in written:
        with suppress(FileError):
            if (entry := files.describe(folder, path)).kind == "file":
                if len(found) == MAX_SHOWN:
                    return Made(found, has_more=True)
                has_changed = last_changed.get(path, at) > at or entry.modified_at > at + CLOCK_SLACK
                found.append(MadeFile(entry, has_changed, path in uncertain))
    return Made(found, has_more=False)
