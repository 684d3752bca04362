from django.apps import AppConfig
from django.db.models.signals import post_delete


class KnowledgeConfig(AppConfig):
    name = "agents.knowledge"

    def ready(self) -> None:
        from agents.knowledge import access, citations, documents, hits, syncing, tasks, tools, web_search
        from agents.knowledge.models import Collection, Edition
        from agents.runs.state import hooks
        from agents.runs.upkeep.pacing import every
        from primer_site.core.definitions.base import users_of
        from primer_site.core.runtime import jobs, worker
        from toolsets import registry
        from toolsets.access import closed_besides

        registry.register(tools.toolset)
        registry.register(web_search.toolset)
        jobs.register(jobs.JobKind(hits.SEARCH, hits.search), jobs.JobKind(syncing.SYNC, syncing.sync))
        worker.sweeps.add(tasks.sweep, every(tasks.SLOW_SWEEP_SECONDS, tasks.slow_sweep))
        hooks.find_citations.add(citations.cited_in)
        closed_besides.add(access.closed_collections)
        users_of.add(access.agents_with, key=Collection)
        post_delete.connect(documents.remove_file, sender=Edition)
