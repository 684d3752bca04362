from sessions.graphs.models import Graph
from toolsets.search.entries import Entry, Kind


def entries() -> list[Entry]:
    return [Entry(Kind.GRAPH, *row) for row in Graph.objects.values_list("id", "description")]
