from agents.access import declare_runnable
from sessions.graphs.models import Graph
from toolsets.access import toolsets_of


def graphs_having(toolset_ids: list[str]) -> list[str]:
    graphs = Graph.objects.only("nodes")
    return [graph.id for graph in graphs if not toolsets_of(graph.own_tools()).isdisjoint(toolset_ids)]


declare_runnable(Graph, graphs_having)
