"""Each node's work is a child run, so it parks, is cancelled and recovers as any run does."""

import json
import re
from functools import partial
from typing import Any

from django.conf import settings

from agents.access import known_to
from agents.models import Agent
from agents.runs.engine.lifecycle import narrow_readers, reopen, side_transcript, start_run, start_turn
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
from primer_site.core.api.defaults import parse_json
from primer_site.core.formats.interpolation import own_text
from primer_site.core.ids import new_id
from primer_site.core.runtime import time_limits
from sessions.graphs import limits
from sessions.graphs.models import Graph, GraphVersion, NodeRun, Walk
from sessions.graphs.nodes import AgentNode, ApprovalNode, GraphNode, MapNode, Node, ToolNode
from toolsets.schemas import validation

GRAPH, MAP, TOOL, APPROVAL = "graph", "map", "tool", "approval"
FENCED = re.compile(r"```(?:json)?\s*(.*?)```", re.DOTALL)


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
    node_run.run_id, node_run.status, node_run.misses = run.id, NodeRun.Status.RUNNING, 0
    node_run.error = node_run.rejection = ""


def resume_node(tree: Tree, parent: Run, node: Node, node_run: NodeRun) -> None:
    """For a retry. Work that has stored progress goes on from there, and the rest starts anew."""
    run = tree.get(Run, node_run.run_id) if node_run.run_id else None
    if run and isinstance(node, ToolNode) and (invoked := _unfinished_child(tree, run)):
        _wait_again(tree, run, invoked)
    elif run is None or (isinstance(node, ToolNode | ApprovalNode) and not _has_done_its_work(tree, run)):
        start_node(tree, parent, node, node_run)
        return
    elif run.status != RunStatus.COMPLETED:
        reopen(tree, run)
    elif isinstance(node, AgentNode):
        _ask_again(tree, parent, node, node_run, node_run.error)
    node_run.status, node_run.error, node_run.misses = NodeRun.Status.RUNNING, "", 0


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
    """Complete the node with its child's output, or have the agent try again. Raises NodeError."""
    if child.status != RunStatus.COMPLETED:
        raise NodeError(child.error_detail or "It was cancelled.")
    output = child.output
    if isinstance(node, AgentNode) and node.output_schema is not None:
        try:
            output, problem = time_limits.compute(
                partial(_read_answer, child.output, node.output_schema), lambda: child.id
            )
        except time_limits.OutOfTime:
            problem = "Checking the answer against the output schema took too long."
        if problem:
            node_run.misses += 1
            if node_run.misses >= limits.SCHEMA_ATTEMPTS:
                raise NodeError(problem, "output_schema")
            _ask_again(tree, parent, node, node_run, problem)
            return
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
    if node.output_schema is not None:
        schema = json.dumps(node.output_schema, ensure_ascii=False)
        transcript.system_suffix = f"Your final answer must be JSON alone, and must fit this JSON Schema:\n{schema}"
    tree.append(transcript, MessageRole.USER, text)
    return start_turn(tree, transcript, agent, parent, label=label)


def _read_answer(text: str, schema: dict[str, Any]) -> tuple[Any, str]:
    fenced = FENCED.fullmatch(text.strip())
    try:
        value = parse_json(fenced[1] if fenced else text)
    except ValueError as error:
        return None, f"The answer is not JSON: {error}."
    problem = validation.mismatch(schema, value)
    return value, problem and f"The answer does not fit the output schema: {problem}."


def _ask_again(tree: Tree, parent: Run, node: AgentNode, node_run: NodeRun, problem: str) -> None:
    agent = _usable_agent(tree, node.agent)
    transcript = tree.transcript_of(tree.get(Run, str(node_run.run_id)))
    tree.append(transcript, MessageRole.USER, f"{problem} Answer again, with JSON alone.")
    node_run.run_id = start_turn(tree, transcript, agent, parent, label=str(node_run), start_seq=0).id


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
