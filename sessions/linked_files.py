"""Where an answer's link to a file leads. Models write such a link in many ways."""

import re
from contextlib import suppress
from urllib.parse import unquote, urlencode

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render

from agents.runs.models import Run, Transcript
from agents.workspaces.downloads import download
from agents.workspaces.files import describe
from agents.workspaces.models import Workspace
from agents.workspaces.paths import MOUNT, FileError
from primer_site.core import access, views

MAX_LINK_LENGTH = 4_000
# /mnt/data is where other chat programs keep files, and models have learnt it.
_PREFIX = re.compile(rf"((sandbox|file):(//localhost(?=/))?)?(/*/({MOUNT[1:]}|mnt/data)(?=/|$))?/*", re.IGNORECASE)
_PLACE_IN_FILE = re.compile(r"([#?].*|(:\d+)+(-\d+)?)$")


def paths_meant_by(link: str) -> list[str]:
    """The likeliest first. A name may really hold a # or a %."""
    path = _PREFIX.sub("", link, count=1)
    paths = [unquote(path), unquote(_PLACE_IN_FILE.sub("", path)), path]
    return list(dict.fromkeys([*paths, paths[1].removeprefix(f"{MOUNT[1:]}/")]))


class LinkedFile(views.RoleRequired):
    def get(self, request: HttpRequest, pk: str) -> HttpResponseBase:
        transcript = access.find(Transcript, self.user, pk=pk)
        # A subagent or a graph's node works in the workspace of the session above it.
        inherited = Run.objects.filter(id=transcript.newest_run_id).values_list("home__workspace_id", flat=True)
        workspace_id = transcript.workspace_id or inherited.first()
        workspace = access.restrict(Workspace, self.user).filter(pk=workspace_id).first()
        paths = paths_meant_by(request.GET.get("link", "")[:MAX_LINK_LENGTH])
        if workspace and (response := _first_found(workspace, paths)):
            return response
        return render(request, "sessions/no_file.html", {"path": paths[0], "workspace": workspace}, status=404)


def _first_found(workspace: Workspace, paths: list[str]) -> HttpResponseBase | None:
    for path in paths:
        with suppress(FileError):
            if describe(workspace.folder(), path).kind == "folder":
                return redirect(f"{workspace.get_absolute_url()}?{urlencode({'path': path})}")
            return download(workspace, path)
    return None
