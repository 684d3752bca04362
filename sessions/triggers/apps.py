from django.apps import AppConfig


class TriggersConfig(AppConfig):
    name = "sessions.triggers"

    def ready(self) -> None:
        from agents.models import Agent
        from agents.workspaces.models import Repository, Workspace
        from primer_site.core.accounts import standing_access
        from primer_site.core.backups.restoring import after_restore
        from primer_site.core.definitions.base import users_of
        from primer_site.core.runtime import worker
        from sessions import status
        from sessions.graphs.models import Graph
        from sessions.triggers import firing, retention
        from sessions.triggers.models import triggers_of
        from sessions.triggers.switching_off import switch_off_triggers, triggers_running_as

        worker.sweeps.add(firing.fire_due, retention.prune_clones)
        after_restore.add(firing.skip_times_since_backup)
        status.on_session_ended.add(firing.note_outcome)
        standing_access.kinds.add(standing_access.Kind("trigger", triggers_running_as, switch_off_triggers))
        for model in (Agent, Graph, Workspace, Repository):
            users_of.add(triggers_of, key=model)
