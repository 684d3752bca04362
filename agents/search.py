from agents.models import Agent
from toolsets.search.entries import Entry, Kind


def entries() -> list[Entry]:
    return [
        Entry(Kind.AGENT, agent.id, ": ".join(filter(None, [agent.name, agent.description])), tuple(agent.tools))
        for agent in Agent.objects.only("name", "description", "tools")
    ]
