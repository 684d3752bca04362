from agents.models import Agent
from toolsets.search.entries import Entry, Kind


def entries() -> list[Entry]:
    rows = Agent.objects.values_list("id", "description", "min_role", "tools")
    return [Entry(Kind.AGENT, name, about, role, tuple(tools)) for name, about, role, tools in rows]
