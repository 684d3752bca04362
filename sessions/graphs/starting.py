"""Each node's work is a child run, so it parks, is cancelled and recovers as any run does."""

from typing import Any

from django.conf import settings

from agents.access import known_to
from agents.models import Agent
from agents.runs.engine.lifecycle import narrow_readers, reopen, side_transcript, start_run, start_turn
from agents.runs.engine.requests import output_schema_of
from agents.runs.engine.structured_output import read_output
from agents.runs.engine.turn import version_of
from agents.runs.limits import MAX_MESSAGE_LENGTH
from agents.runs.models import (
    CallStatus,
    InboxItem,
    ItemStatus,
    MessageRole,
    Run,
    RunStatus,
    ToolCall,
    Transcript,
)
from agents.runs.state import provenance
from agents.runs.state.tree import Tree
from primer_site.core import access
from primer_site.core.formats.interpolation import own_text
from primer_site.core.ids import new_id
from sessions.graphs import limits
from sessions.graphs.models import Graph, GraphVersion, NodeRun, Walk
from sessions.graphs.nodes import AgentNode, ApprovalNode, GraphNode, MapNode, Node, ToolNode

GRAPH, MAP, TOOL, APPROVAL = "graph", "map", "tool", "approval"


class NodeError(Exception):
    def __init__(self, detail: str, code: str = "node_failed") -> None:
        super().__init__(detail)
        self.code = code


def start_graph(
    tree: Tree, transcript: Transcript, graph: Graph, given: Any, parent: Run | None = None, **fields: Any
) -> Run:
    narrow_readers(tree, transcript, graph.min_role, graph.all_tools() if tree.home.shared else ())
    run = start_run(tree, GRAPH, transcript, parent, **{"label": graph.id} | fields)
    version = graph.version_at(tree.home.pinned_at)
    # A map may start the same graph a thousand times.
    if not Walk.objects.filter(run__home=tree.home.id, version=version).exists():
        provenance.note_team_text(tree, _own_text(version))
    Walk.objects.create(run_id=run.id, version=version, input=given, due=[version.start])
    return run


def _own_text(version: GraphVersion) -> str:
    """What the graph's author gave to its nodes, which names targets as an agent's prompt does."""
    written = [getattr(node, node.template_field) for node in version.leaves()]
    lists = [f"{{{{ {node.over} }}}}" for node in version.plan.nodes.values() if isinstance(node, MapNode)]
    return own_text([*written, *lists])


def start_node(tree: Tree, parent: Run, node: Node, node_run: NodeRun) -> None:
    """Raises NodeError before it has changed anything."""
    root = tree.get(Run, parent.root_id)
    if root.node_runs >= limits.MAX_NODE_RUNS_PER_TREE:
        raise NodeError(f"One tree of runs may start {limits.MAX_NODE_RUNS_PER_TREE:,} nodes.", "too_many_nodes")
    label, given = str(node_run), node_run.input
    match node:
        case AgentNode():
            run = _start_agent(tree, parent, node, given, label)
        case ToolNode():
            run = _start_tool(tree, parent, node, given, label)
        case ApprovalNode():
            run = start_run(tree, APPROVAL, side_transcript(tree, "node"), parent, label=label)
        case GraphNode():
            run = _start_subgraph(tree, parent, node, given, label)
        case MapNode():
            run = start_run(tree, MAP, side_transcript(tree, "node"), parent, label=label)
            Walk.objects.create(run_id=run.id, map_node=node.model_dump(), node_count=len(given))
            items = (NodeRun(walk_id=run.id, position=position, input=item) for position, item in enumerate(given))
            NodeRun.objects.bulk_create(items, batch_size=500)
    root.node_runs += 1
    node_run.run_id, node_run.status = run.id, NodeRun.Status.RUNNING
    node_run.error = node_run.rejection = ""


def resume_node(tree: Tree, parent: Run, node: Node, node_run: NodeRun) -> None:
    """For a retry. Work that has stored progress goes on from there, and the rest starts anew."""
    run = tree.get(Run, node_run.run_id) if node_run.run_id else None
    if run and isinstance(node, ToolNode) and (invoked := _unfinished_child(tree, run)):
        _wait_again(tree, run, invoked)
    elif run is None or (isinstance(node, ToolNode | ApprovalNode) and not _has_done_its_work(tree, run)):
        start_node(tree, parent, node, node_run)
        return
    elif run.status != RunStatus.COMPLETED or isinstance(node, AgentNode):
        reopen(tree, run)
    node_run.status, node_run.error = NodeRun.Status.RUNNING, ""


def _unfinished_child(tree: Tree, run: Run) -> Run | None:
    return next((child for child in tree.find(Run, parent_id=run.id) if child.status != RunStatus.COMPLETED), None)


def _wait_again(tree: Tree, run: Run, invoked: Run) -> None:
    """Calling the tool anew would repeat all that the agent or graph which it invoked has done."""
    call = tree.get(ToolCall, invoked.parent_call_id)
    call.status, call.result, call.ended_at, run.undelivered_calls = CallStatus.PARKED, "", None, 1
    reopen(tree, run)
    reopen(tree, invoked)


def _has_done_its_work(tree: Tree, run: Run) -> bool:
    """During a pause a call can succeed, or an approval be given, and its run be cancelled before it completes."""
    if run.kind == APPROVAL:
        return bool(tree.find(InboxItem, run_id=run.id, status=ItemStatus.APPROVED))
    return bool(tree.find(ToolCall, run_id=run.id, status=CallStatus.SUCCEEDED))


def take_output(tree: Tree, parent: Run, node: Node, node_run: NodeRun, child: Run) -> None:
    """Complete the node with its child's output. Raises NodeError."""
    if child.status != RunStatus.COMPLETED:
        code = child.error_code if child.error_code == "output_schema" else "node_failed"
        raise NodeError(child.error_detail or "It was cancelled.", code)
    output = child.output
    if isinstance(node, AgentNode) and (schema := output_schema_of(child, version_of(child))) is not None:
        _, output, problem = read_output(child.output, schema)
        if problem:
            raise NodeError(problem, "output_schema")
    node_run.status, node_run.output = NodeRun.Status.COMPLETED, output


def _usable_agent(tree: Tree, agent_id: str) -> Agent:
    if (agent := known_to(Agent, tree.owner).filter(pk=agent_id).first()) is None:
        raise NodeError(f"The agent {agent_id} has been deleted, or is not open to this user.")
    if not access.may(tree.owner, access.USE, agent):
        raise NodeError(f"The agent {agent_id} needs the {agent.min_role} role.")
    return agent


def _start_agent(tree: Tree, parent: Run, node: AgentNode, text: str, label: str) -> Run:
    agent = _usable_agent(tree, node.agent)
    if not text.strip() or len(text) > MAX_MESSAGE_LENGTH:
        raise NodeError(f"Its input has {len(text.strip()):,} characters, and must have 1 to {MAX_MESSAGE_LENGTH:,}.")
    transcript = side_transcript(tree, "node", agent)
    tree.append(transcript, MessageRole.USER, text)
    return start_turn(tree, transcript, agent, parent, label=label, output_schema=node.output_schema)


def _start_subgraph(tree: Tree, parent: Run, node: GraphNode, given: Any, label: str) -> Run:
    graph = access.restrict(Graph, tree.owner, access.USE).filter(id=node.graph).first()
    if graph is None:
        raise NodeError(f"There is no graph {node.graph} that this user may run.")
    if parent.depth >= settings.PRIMER_MAX_INVOCATION_DEPTH:
        raise NodeError(f"The depth limit of {settings.PRIMER_MAX_INVOCATION_DEPTH} nested invocations is reached.")
    return start_graph(tree, side_transcript(tree, "node"), graph, given, parent, depth=parent.depth + 1, label=label)


def _start_tool(tree: Tree, parent: Run, node: ToolNode, arguments: Any, label: str) -> Run:
    if not isinstance(arguments, dict):
        raise NodeError("Its arguments are not an object.")
    run = start_run(tree, TOOL, side_transcript(tree, "node"), parent, label=label)
    call = ToolCall(
        id=new_id("call", 20), run_id=run.id, position=0, step_number=0, tool=node.tool, arguments=arguments
    )
    tree.add_calls(run, [call])
    return run
