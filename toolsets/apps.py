from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import post_delete


class ToolsetsConfig(AppConfig):
    name = "toolsets"

    def ready(self) -> None:
        from primer_site.core.accounts import standing_access
        from primer_site.core.definitions.base import users_of
        from primer_site.core.groups.models import Group
        from primer_site.core.runtime import jobs, worker
        from toolsets import registry, tasks, tools
        from toolsets.credentials import connections, oauth_flow
        from toolsets.mcp import pool
        from toolsets.models import StoredToolset
        from toolsets.models.marks import forget_marks
        from toolsets.models.policies import policies_naming, policies_on
        from toolsets.openapi import trying

        registry.register(tools.system)
        registry.register_paths(settings.PRIMER_TOOLSETS)
        users_of.add(policies_on, key=StoredToolset)
        users_of.add(policies_naming, key=Group)
        post_delete.connect(forget_marks, sender=StoredToolset)
        standing_access.kinds.add(
            standing_access.Kind(
                "connected account", connections.connections_of, connections.disconnect_all, lapses=False
            )
        )
        worker.sweeps.add(pool.retire_outdated)
        worker.on_stop.add(pool.close_all)
        jobs.register(*tasks.JOBS, *oauth_flow.JOBS, trying.JOB)
