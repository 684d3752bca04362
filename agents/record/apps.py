from django.apps import AppConfig


class RecordConfig(AppConfig):
    name = "agents.record"

    def ready(self) -> None:
        from agents.record import keeping, tries
        from agents.runs.state import announcements
        from agents.runs.upkeep.pacing import every
        from primer_site.core.runtime import worker
        from toolsets.openapi.trying import on_tried

        announcements.on_call_change.add(keeping.keep)
        on_tried.add(tries.keep_try)
        worker.sweeps.add(every(keeping.PRUNE_SECONDS, keeping.prune))
