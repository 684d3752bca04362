from django.apps import AppConfig

from toolsets import registry


class WorkspacesConfig(AppConfig):
    name = "agents.workspaces"
    label = "workspaces"

    def ready(self) -> None:
        from agents.workspaces import access, cloning, installing
        from agents.workspaces.quotas import bytes_in_workspaces_of
        from agents.workspaces.tools import toolset
        from agents.workspaces.uploads import read_for_upload
        from primer_site.core.accounts.quotas import bytes_stored_by
        from primer_site.core.runtime import jobs
        from toolsets.access import closed_besides
        from toolsets.openapi.files import workspace_readers

        bytes_stored_by.add(bytes_in_workspaces_of)
        registry.register(toolset)
        jobs.register(installing.JOB, cloning.JOB)
        closed_besides.add(access.closed_repositories)
        workspace_readers.add(read_for_upload)
