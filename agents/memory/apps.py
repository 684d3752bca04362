from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "agents.memory"

    def ready(self) -> None:
        from agents.memory import access, recall, tools  # noqa: F401
        from agents.runs.prompt.system import system_parts
        from agents.runs.state.announcements import on_run_status
        from toolsets import registry

        registry.register_unless_taken(tools.toolset)
        system_parts.add(recall.MEMORIES)
        on_run_status.add(recall.delete_forgotten)
