"""What a toolset is told of the run that lists or calls its tools."""

from agents.runs.models import Run
from agents.runs.state.tree import Tree
from toolsets.contract import CallContext


def context_of(tree: Tree, run: Run, call_id: str = "") -> CallContext:
    username = tree.owner.username
    return CallContext(call_id, run.id, run.transcript_id, run.agent_name, username, tree.home.workspace_id)
