from importlib import import_module

from django.apps import AppConfig


class ProvidersConfig(AppConfig):
    name = "agents.providers"
    label = "providers"

    def ready(self) -> None:
        import_module("agents.providers.tasks")
