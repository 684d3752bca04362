from typing import Annotated, Any

from pydantic import Field

from agents.runs.engine.lifecycle import side_transcript
from agents.runs.models import Run
from agents.runs.state.tree import current_tree
from agents.runs.tools import count_invocation
from agents.workspaces.conversations import owns_workspace
from primer_site.core import access
from sessions.graphs.models import Graph
from sessions.graphs.starting import start_graph
from toolsets.contract import CallContext, ToolError, Wait
from toolsets.functions import FunctionToolset

workspace_ext = FunctionToolset("workspace_ext", trusted=True, acts=False, targets=(), stays_inside=True)


@workspace_ext.tool(safe_to_repeat=True)
async def invoke_graph(
    graph_id: str, input: Annotated[Any, Field(description="Any JSON value.")], context: CallContext
) -> Wait:
    """Run a graph in this session's workspace, and get its output."""

    def begin() -> None:
        tree = current_tree()
        if not context.workspace_id or owns_workspace(tree.home):
            raise ToolError("A graph can be invoked only in a workspace session, and this is not one.")
        parent = tree.get(Run, context.run_id)
        graph = access.restrict(Graph, tree.owner, access.USE).filter(id=graph_id).first()
        if graph is None:
            raise ToolError(f"There is no graph {graph_id} that this user may run.")
        count_invocation(tree, parent)
        place = {"parent_call_id": context.call_id, "depth": parent.depth + 1}
        start_graph(tree, side_transcript(tree, "node"), graph, input, parent, **place)

    return Wait(begin)
