from django.apps import AppConfig


class SessionsConfig(AppConfig):
    name = "sessions"
    # Django's own sessions app has the label "sessions".
    label = "agent_sessions"
    verbose_name = "Agent sessions"

    def ready(self) -> None:
        from agents.message_search.indexing import searchable
        from agents.runs.state import announcements, hooks
        from agents.runs.state.transcript_kinds import TranscriptKind, transcript_kinds
        from agents.workspaces.models import Workspace
        from primer_site.core.definitions.base import users_of
        from primer_site.core.runtime import jobs
        from sessions import actions, changes, labels, own_changes, preparing, status
        from sessions.models import SESSION

        announcements.on_run_status.add(status.follow_run)
        announcements.on_call_status.add(own_changes.note_command)
        status.on_session_ended.add(status.tell_bridges)
        transcript_kinds.add(TranscriptKind("sessions:detail"), key=SESSION)
        hooks.prepare_run.add(preparing.next_preparation, key=SESSION)
        jobs.register(changes.JOB)
        users_of.add(actions.live_sessions_in, key=Workspace)
        searchable.add(labels.labels_of, key=SESSION)
