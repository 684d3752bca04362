from django.apps import AppConfig

from toolsets import registry


class SearchConfig(AppConfig):
    name = "toolsets.search"
    label = "search"

    def ready(self) -> None:
        from primer_site.core import navigation
        from primer_site.core.runtime import jobs
        from toolsets.models import StoredToolset
        from toolsets.search import tasks, tools
        from toolsets.search.models import SearchSettings, follow, note_change
        from toolsets.servers.observations import around_new_listing

        registry.register(tools.system)
        jobs.register(jobs.JobKind(tasks.SEARCH, tasks.search))
        follow(StoredToolset, SearchSettings)
        around_new_listing.add(note_change)
        navigation.scripts.append("search/shortcut.js")
