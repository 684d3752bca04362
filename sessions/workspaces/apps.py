from importlib import import_module

from django.apps import AppConfig

from toolsets import registry


class WorkspacesConfig(AppConfig):
    name = "sessions.workspaces"
    label = "workspaces"

    def ready(self) -> None:
        from primer_site.core.quotas import bytes_stored_by
        from sessions.workspaces.quotas import bytes_in_workspaces_of

        bytes_stored_by.append(bytes_in_workspaces_of)
        registry.register(import_module("sessions.workspaces.tools").toolset)
