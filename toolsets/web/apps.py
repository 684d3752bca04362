from importlib import import_module

from django.apps import AppConfig

from toolsets import registry


class WebConfig(AppConfig):
    name = "toolsets.web"
    label = "web"

    def ready(self) -> None:
        registry.register(import_module("toolsets.web.tools").toolset)
