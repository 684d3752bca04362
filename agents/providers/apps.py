from django.apps import AppConfig


class ProvidersConfig(AppConfig):
    name = "agents.providers"
    label = "providers"

    def ready(self) -> None:
        from agents.providers import embeddings, tasks
        from agents.providers.models import Provider
        from agents.providers.transport import concurrency_slots, http
        from primer_site.core.definitions.base import users_of
        from primer_site.core.runtime import jobs, worker
        from toolsets.search.embedders import offers
        from toolsets.search.models import follow

        offers.add(embeddings.embedders_of)
        follow(Provider)
        users_of.add(embeddings.search_on, key=Provider)
        worker.sweeps.add(concurrency_slots.free_abandoned_slots)
        worker.on_stop.add(http.close_session)
        jobs.register(*tasks.JOBS)
