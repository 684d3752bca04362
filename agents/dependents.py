"""Names the agents that keep a provider or a toolset from being deleted."""

from agents.models import Agent
from agents.providers.models import Provider
from agents.status import by_toolset
from toolsets.models import StoredToolset


def agents_on(provider: Provider) -> list[str]:
    agents = Agent.objects.only("provider", "model", "fallbacks")
    return [f"the agent {agent.id}" for agent in agents if provider.id in dict(agent.models_in_order())]


def agents_with_tools_of(toolset: StoredToolset) -> list[str]:
    rows = Agent.objects.values_list("id", "tools")
    return [f"the agent {agent_id}" for agent_id, tools in rows if toolset.id in by_toolset(tools)]
