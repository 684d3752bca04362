from importlib import import_module

from django.apps import AppConfig


class HarnessesConfig(AppConfig):
    name = "primer_site.harnesses"

    def ready(self) -> None:
        # Registers its job.
        import_module("primer_site.harnesses.installing")
