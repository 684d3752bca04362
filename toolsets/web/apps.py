from django.apps import AppConfig

from toolsets import registry


class WebConfig(AppConfig):
    name = "toolsets.web"
    label = "web"

    def ready(self) -> None:
        from toolsets.web.tools import toolset

        registry.register(toolset)
