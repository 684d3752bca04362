from django.apps import AppConfig

from toolsets import registry


class WebConfig(AppConfig):
    name = "toolsets.web"
    label = "web"

    def ready(self) -> None:
        from primer_site.core.runtime import jobs
        from toolsets.web.searching import TRY_OUT
        from toolsets.web.tools import toolset

        registry.register(toolset)
        jobs.register(TRY_OUT)
