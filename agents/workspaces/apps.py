from importlib import import_module

from django.apps import AppConfig

from toolsets import registry


class WorkspacesConfig(AppConfig):
    name = "agents.workspaces"
    label = "workspaces"

    def ready(self) -> None:
        from agents.workspaces.quotas import bytes_in_workspaces_of
        from primer_site.core.accounts.quotas import bytes_stored_by

        bytes_stored_by.append(bytes_in_workspaces_of)
        registry.register(import_module("agents.workspaces.tools").toolset)
