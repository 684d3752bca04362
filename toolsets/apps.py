from importlib import import_module

from django.apps import AppConfig
from django.conf import settings

from toolsets import registry
from toolsets.tools import system


class ToolsetsConfig(AppConfig):
    name = "toolsets"

    def ready(self) -> None:
        registry.register(system)
        registry.register_paths(settings.PRIMER_TOOLSETS)
        # It needs the models, which cannot be imported before now.
        import_module("toolsets.tasks")
        import_module("toolsets.credentials.oauth_flow")
