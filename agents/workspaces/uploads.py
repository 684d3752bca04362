"""Giving a workspace's file to a tool that uploads it."""

from agents.workspaces.files import open_file
from agents.workspaces.models import Workspace
from primer_site.core.errors import Refusal
from toolsets.contract import CallContext, ToolError


def read_for_upload(context: CallContext, path: str, most_bytes: int) -> bytes:
    if not (workspace := Workspace.objects.filter(pk=context.workspace_id).first()):
        raise ToolError(f"There is no workspace here to take {path} from.")
    try:
        with open_file(workspace.folder(), path) as file:
            return file.read(most_bytes)
    except Refusal as refusal:
        raise ToolError(refusal.detail) from None
