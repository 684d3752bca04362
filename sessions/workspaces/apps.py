from importlib import import_module

from django.apps import AppConfig

from toolsets import registry


class WorkspacesConfig(AppConfig):
    name = "sessions.workspaces"
    label = "workspaces"

    def ready(self) -> None:
        registry.register(import_module("sessions.workspaces.tools").toolset)
