"""Telling a session's own changes from those of others, for a reader who may not open its workspace."""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

from django.db import transaction
from django.db.models import Min, Q

from agents.runs.access import is_only_reader
from agents.runs.models import Run, ToolCall, Transcript
from agents.workspaces.command_changes import COMMAND_TOOL, commands_of
from agents.workspaces.made_files import CLOCK_SLACK
from agents.workspaces.models import FileChange, Workspace
from agents.workspaces.paths import NoSuchFile, locate
from primer_site.core import access
from primer_site.core.errors import Gone
from primer_site.core.models import User
from primer_site.core.text import storable
from sessions.models import Session


def sees_only_own(user: User, session: Session) -> bool:
    """Whoever can steer the session or open its workspace could read the other files anyway."""
    may_open = access.restrict(Workspace, user).filter(pk=session.workspace_id)
    return is_only_reader(user, session.transcript) and not may_open.exists()


def note_command(run: Run, call: ToolCall) -> None:
    """On the workspace's other sessions, since the call's own row goes when its conversation is deleted."""
    if call.tool == COMMAND_TOOL and (began := call.started_at) and run.home.workspace_id:
        others = Session.objects.filter(workspace=run.home.workspace_id).exclude(pk=run.home_id)
        unaware = others.filter(Q(others_command_at=None) | Q(others_command_at__gt=began))
        # After the commit, since two sessions could otherwise each wait for the other's row.
        transaction.on_commit(lambda: unaware.update(others_command_at=began), robust=True)


@dataclass(frozen=True)
class OthersWork:
    """What people and other conversations have done in a session's workspace since it began."""

    paths: frozenset[str]
    # From then on the record cannot be relied on. It lacks some of what a command changes, and of two commands that
    # run at once, it gives the work of both to the first that ends.
    first_command_at: datetime | None

    @classmethod
    def beside(cls, session: Session) -> "OthersWork":
        changes = FileChange.objects.filter(workspace=session.workspace_id, created_at__gte=session.created_at)
        changes = changes.exclude(_made_by(session))
        others = Transcript.objects.filter(workspace_id=session.workspace_id).exclude(id=session.pk)
        # One that was running when the session began is not noted until it ends.
        commands = commands_of(others, session.created_at)
        starts = [session.others_command_at, commands.aggregate(first=Min("started_at"))["first"]]
        return cls(frozenset(changes.values_list("path", flat=True)), min(filter(None, starts), default=None))

    def __bool__(self) -> bool:
        return bool(self.paths or self.first_command_at)


@dataclass(frozen=True)
class OwnChanges:
    """The paths that only the session can have changed."""

    folder: Path
    others: OthersWork
    # When it first changed each path that is on record, and when it ended.
    changed_at: dict[str, datetime]
    ended_at: datetime | None

    @classmethod
    def of(cls, session_id: str, workspace: Workspace) -> "OwnChanges":
        if (session := Session.objects.select_related("run").filter(pk=session_id).first()) is None:
            raise Gone("The session has been deleted.")
        own = workspace.changes.filter(_made_by(session)).order_by().values_list("path").annotate(Min("created_at"))
        return cls(workspace.folder(), OthersWork.beside(session), dict(own), session.run.ended_at)

    def holds(self, path: str) -> bool:
        stored = PurePosixPath(storable(path))
        if not self.others.paths.isdisjoint(map(str, (stored, *stored.parents))):
            return False
        status = self._status_of(path)
        if (limit := self.others.first_command_at) is None:
            return not (status and self.ended_at and status.st_mtime > (self.ended_at + CLOCK_SLACK).timestamp())
        # Unlike mtime, ctime also moves when a file is renamed or copied with its times.
        return self.changed_at.get(str(stored), limit) < limit and not (status and status.st_ctime > limit.timestamp())

    def _status_of(self, path: str) -> os.stat_result | None:
        with suppress(NoSuchFile, FileNotFoundError), locate(self.folder, path, follow_last_link=False) as place:
            return os.stat(place.name, dir_fd=place.folder, follow_symlinks=False)
        return None


def _made_by(session: Session) -> Q:
    return Q(transcript_id__in=Run.objects.filter(home=session.pk).values("transcript"))
