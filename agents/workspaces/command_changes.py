"""Recording which files a command wrote or deleted, from their sizes and times before and after it."""

import os
import stat
from datetime import datetime
from pathlib import Path

from django.db.models import Q, QuerySet

from agents.runs.models import Run, ToolCall, Transcript
from agents.workspaces.conversations import owns_workspace
from agents.workspaces.models import FileChange, Workspace
from agents.workspaces.paths import locate
from agents.workspaces.searching import SKIPPED_FOLDERS
from agents.workspaces.walking import walk
from agents.workspaces.writing import author_fields
from primer_site.core.text import storable
from toolsets.contract import CallContext

COMMAND_TOOL = "workspace__exec"
MAX_RECORDED = 50

# By path: the size and the time of the last write.
Stamps = dict[str, tuple[int, int]]


def stamp_of(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def is_recorded(path: str, status: os.stat_result) -> bool:
    """Hidden files and installed packages are not."""
    names = path.split("/")
    return stat.S_ISREG(status.st_mode) and not any(name[:1] == "." or name in SKIPPED_FOLDERS for name in names)


def stamps_in(folder: Path) -> Stamps:
    """Raises FileError if a running command moves a folder at the wrong moment."""
    with locate(folder, "") as top:
        return {place.path: stamp_of(status) for place, status in walk(top) if is_recorded(place.path, status)}


def commands_of(homes: QuerySet[Transcript], since: datetime) -> QuerySet[ToolCall]:
    """Those that were running at that time or later."""
    calls = ToolCall.objects.filter(run__in=Run.objects.filter(home__in=homes), tool=COMMAND_TOOL)
    return calls.filter(Q(ended_at=None) | Q(ended_at__gte=since), started_at__isnull=False)


def _overlaps_another(began_at: datetime, by: CallContext) -> bool:
    """Only for a chat, whose readers get the files that the record gives it."""
    home = Transcript.objects.filter(id__in=Run.objects.filter(id=by.run_id).values("home")).first()
    if not (home and owns_workspace(home)):
        return False
    # Transcripts have an index on their owner, and none on their workspace.
    others = Transcript.objects.filter(owner=home.owner_id, workspace_id=home.workspace_id).exclude(id=home.id)
    return commands_of(others, began_at).exists()


def record_command(workspace: Workspace, before: Stamps, after: Stamps, began_at: datetime, by: CallContext) -> None:
    # Another session or a person may have written meanwhile.
    by_others = set(workspace.changes.filter(created_at__gte=began_at).values_list("path", flat=True))
    paths = [path for path in before | after if before.get(path) != after.get(path) and path not in by_others]
    paths.sort(key=lambda path: (path not in after, path.count("/"), path))
    is_cut = len(paths) > MAX_RECORDED
    cut_note = f" {MAX_RECORDED} of the {len(paths):,} files that it changed are listed." if is_cut else ""
    is_uncertain = bool(paths) and _overlaps_another(began_at, by)
    action = FileChange.Action
    FileChange.objects.bulk_create(
        FileChange(
            workspace=workspace,
            path=storable(path),
            action=action.DELETED if path not in after else action.CHANGED if path in before else action.CREATED,
            note=f"A command {'wrote' if path in after else 'deleted'} it, so there is no diff.{cut_note}",
            is_uncertain=is_uncertain,
            **author_fields(by),
        )
        for path in paths[:MAX_RECORDED]
    )
