from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        from agents import dependents, search
        from agents.models import Agent
        from agents.pins.changes import pin_the_unpinned
        from agents.providers.models import Provider
        from primer_site.core.definitions.base import users_of
        from toolsets.models import StoredToolset
        from toolsets.search.entries import Kind, Source, sources
        from toolsets.search.models import follow
        from toolsets.servers.observations import around_new_listing

        sources.add(Source(Kind.AGENT, Agent, search.entries))
        follow(Agent)
        users_of.add(dependents.agents_on, key=Provider)
        users_of.add(dependents.agents_with_tools_of, key=StoredToolset)
        around_new_listing.add(pin_the_unpinned)
