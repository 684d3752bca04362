from agents.models import Agent
from toolsets.search.entries import Entry, Kind


def entries() -> list[Entry]:
    rows = Agent.objects.values_list("id", "description", "tools")
    return [Entry(Kind.AGENT, name, about, tuple(tools)) for name, about, tools in rows]
