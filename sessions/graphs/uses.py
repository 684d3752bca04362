"""Names what keeps an agent, a toolset or a graph from being deleted."""

from collections.abc import Callable

from agents.models import Agent
from agents.runs.models import LIVE
from sessions.graphs.models import Graph, Walk
from sessions.graphs.nodes import AgentNode, GraphNode, Node, ToolNode
from toolsets.contract import SEPARATOR
from toolsets.models import McpToolset


def _graphs_with(matches: Callable[[Node], bool], but: str = "") -> list[str]:
    return [f"the graph {graph}" for graph in Graph.objects.exclude(id=but) if any(map(matches, graph.leaves()))]


def of_agent(agent: Agent) -> list[str]:
    return _graphs_with(lambda node: isinstance(node, AgentNode) and node.agent == agent.id)


def of_toolset(toolset: McpToolset) -> list[str]:
    return _graphs_with(lambda node: isinstance(node, ToolNode) and node.tool.startswith(toolset.id + SEPARATOR))


def of_graph(graph: Graph) -> list[str]:
    runs = Walk.objects.filter(run__status__in=LIVE, version__graph=graph).values_list("run", flat=True)
    graphs = _graphs_with(lambda node: isinstance(node, GraphNode) and node.graph == graph.id, but=graph.id)
    return [*graphs, *(f"the run {run_id}" for run_id in runs)]
