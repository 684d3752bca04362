from importlib import import_module

from django.apps import AppConfig

from toolsets import registry


class SearchConfig(AppConfig):
    name = "toolsets.search"
    label = "search"

    def ready(self) -> None:
        from primer_site.core import navigation
        from toolsets.mcp.observations import around_new_listing
        from toolsets.models import McpToolset
        from toolsets.search.models import SearchSettings, follow, note_change

        registry.register(import_module("toolsets.search.tools").system)
        follow(McpToolset, SearchSettings)
        around_new_listing.append(note_change)
        navigation.scripts.append("search/shortcut.js")
