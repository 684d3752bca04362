from django.apps import AppConfig


class RecordConfig(AppConfig):
    name = "agents.record"

    def ready(self) -> None:
        from agents.record import keeping
        from agents.runs.state import announcements
        from primer_site.core.runtime import worker

        announcements.on_call_change.add(keeping.keep)
        worker.sweeps.add(keeping.sweep)
