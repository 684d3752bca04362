from importlib import import_module

from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        from agents import search
        from agents.models import Agent
        from toolsets.search.entries import sources
        from toolsets.search.models import follow

        sources.append(search.entries)
        follow(Agent)
        import_module("agents.dependents").register()
        import_module("toolsets.mcp.observations").around_new_listing.append(
            import_module("agents.pins.changes").pin_the_unpinned
        )
