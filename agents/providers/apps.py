from importlib import import_module

from django.apps import AppConfig


class ProvidersConfig(AppConfig):
    name = "agents.providers"
    label = "providers"

    def ready(self) -> None:
        from agents.providers import embeddings
        from agents.providers.models import Provider
        from primer_site.core.definitions.base import users_of
        from toolsets.search.embedders import offers
        from toolsets.search.models import follow

        offers.append(embeddings.embedders_of)
        follow(Provider)
        users_of[Provider].append(embeddings.search_on)
        import_module("agents.providers.tasks")
