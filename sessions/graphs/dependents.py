"""Names what keeps an agent, a toolset or a graph from being deleted."""

from collections.abc import Callable, Iterator
from datetime import datetime

from agents.models import Agent
from agents.runs.models import LIVE
from sessions.graphs.models import Graph, GraphVersion, Walk
from sessions.graphs.nodes import AgentNode, GraphNode, Node, ToolNode
from toolsets.contract import SEPARATOR
from toolsets.models import StoredToolset

Matcher = Callable[[Node], bool]


def of_agent(agent: Agent) -> list[str]:
    return _users(lambda node: isinstance(node, AgentNode) and node.agent == agent.id)


def of_toolset(toolset: StoredToolset) -> list[str]:
    return _users(lambda node: isinstance(node, ToolNode) and node.tool.startswith(toolset.id + SEPARATOR))


def of_graph(graph: Graph) -> list[str]:
    own_runs = Walk.objects.filter(run__status__in=LIVE, version__graph=graph).values_list("run", flat=True)
    others = _users(lambda node: isinstance(node, GraphNode) and node.graph == graph.id)
    return [user for user in dict.fromkeys([*others, *(f"the run {run}" for run in own_runs)]) if user != graph.mention]


def _users(matches: Matcher) -> list[str]:
    """A live run keeps the versions that it started with, which may hold nodes that no graph has any more."""
    graphs = [graph.mention for graph in Graph.objects.all() if any(map(matches, graph.leaves()))]
    live = Walk.objects.filter(run__status__in=LIVE, version__isnull=False).select_related("version", "run__home")
    runs = [
        f"the run {walk.run_id}"
        for walk in live.defer("input", "outputs")
        if walk.version and any(map(matches, _nodes_under(walk.version, walk.run.home.pinned_at, set())))
    ]
    return graphs + runs


def _nodes_under(version: GraphVersion, pinned_at: datetime | None, seen: set[str]) -> Iterator[Node]:
    seen.add(version.graph_name)
    for node in version.leaves():
        yield node
        if isinstance(node, GraphNode) and node.graph not in seen:
            for nested in Graph.objects.filter(id=node.graph):
                yield from _nodes_under(nested.version_at(pinned_at), pinned_at, seen)
