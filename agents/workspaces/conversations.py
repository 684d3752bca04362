"""The workspace that a chat gets when it first needs one."""

from agents.runs.models import Transcript
from agents.runs.state.transcript_kinds import transcript_kinds
from agents.runs.state.tree import locked
from agents.workspaces.models import Workspace, create_workspace


def owns_workspace(home: Transcript) -> bool:
    kind = transcript_kinds.get(home.kind)
    return bool(kind and kind.owns_workspace)


def own_workspace(home_id: str) -> Workspace:
    with locked(home_id) as tree:
        if tree.home.workspace_id:
            return Workspace.objects.get(pk=tree.home.workspace_id)
        workspace = create_workspace(tree.owner)
        tree.home.workspace_id = workspace.id
        tree.announce({"type": "chat", "workspace": workspace.id})
        return workspace
