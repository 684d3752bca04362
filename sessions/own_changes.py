"""Telling a session's own changes from those of others, for a reader who may not open its workspace."""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

from django.db.models import Max, Q

from agents.runs.access import is_only_reader
from agents.runs.models import Run, ToolCall, Transcript
from agents.workspaces.made_files import CLOCK_SLACK
from agents.workspaces.models import FileChange, Workspace
from agents.workspaces.paths import NoSuchFile, locate
from primer_site.core import access
from primer_site.core.errors import Gone
from primer_site.core.models import User
from primer_site.core.text import storable
from sessions.models import Session

COMMAND_TOOL = "workspace__exec"


def sees_only_own(user: User, session: Session) -> bool:
    """Whoever can steer the session or open its workspace could read the other files anyway."""
    may_open = access.restrict(Workspace, user).filter(pk=session.workspace_id)
    return is_only_reader(user, session.transcript) and not may_open.exists()


@dataclass(frozen=True)
class OthersWork:
    """What people and other conversations have done in a session's workspace since it began."""

    paths: frozenset[str]
    # Not all that a command changes is on record.
    has_commands: bool

    @classmethod
    def beside(cls, session: Session) -> "OthersWork":
        changes = FileChange.objects.filter(workspace=session.workspace_id, created_at__gte=session.created_at)
        changes = changes.exclude(_made_by(session))
        others = Transcript.objects.filter(workspace_id=session.workspace_id).exclude(id=session.pk)
        commands = ToolCall.objects.filter(
            Q(ended_at=None) | Q(ended_at__gte=session.created_at),
            run__in=Run.objects.filter(home__in=others),
            tool=COMMAND_TOOL,
            started_at__isnull=False,
        )
        # A deleted conversation has left no calls, only its changes.
        has_commands = commands.exists() or changes.exclude(call_id="").exists()
        return cls(frozenset(changes.values_list("path", flat=True)), has_commands)

    def __bool__(self) -> bool:
        return bool(self.paths or self.has_commands)


@dataclass(frozen=True)
class OwnChanges:
    """The paths that only the session can have changed."""

    folder: Path
    others: OthersWork
    # When it last changed each path that is on record, and when it ended.
    changed_at: dict[str, datetime]
    ended_at: datetime | None

    @classmethod
    def of(cls, session_id: str, workspace: Workspace) -> "OwnChanges":
        if (session := Session.objects.select_related("run").filter(pk=session_id).first()) is None:
            raise Gone("The session has been deleted.")
        own = workspace.changes.filter(_made_by(session)).order_by().values_list("path").annotate(Max("created_at"))
        return cls(workspace.folder(), OthersWork.beside(session), dict(own), session.run.ended_at)

    def holds(self, path: str) -> bool:
        stored = PurePosixPath(storable(path))
        if not self.others.paths.isdisjoint(map(str, (stored, *stored.parents))):
            return False
        if not self.others.has_commands:
            return not self._was_written_after(path, self.ended_at)
        return str(stored) in self.changed_at and not self._was_written_after(path, self.changed_at[str(stored)])

    def _was_written_after(self, path: str, moment: datetime | None) -> bool:
        if moment:
            with suppress(NoSuchFile, FileNotFoundError), locate(self.folder, path, follow_last_link=False) as place:
                written = os.stat(place.name, dir_fd=place.folder, follow_symlinks=False).st_mtime
                return written > (moment + CLOCK_SLACK).timestamp()
        return False


def _made_by(session: Session) -> Q:
    return Q(transcript_id__in=Run.objects.filter(home=session.pk).values("transcript"))
