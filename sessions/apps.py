from django.apps import AppConfig


class SessionsConfig(AppConfig):
    name = "sessions"
    # Django's own sessions app has the label "sessions".
    label = "agent_sessions"
    verbose_name = "Agent sessions"

    def ready(self) -> None:
        from agents.runs.pages import conversation_urls
        from agents.runs.state import announcements
        from agents.workspaces.models import Workspace
        from primer_site.core.definitions.base import users_of
        from sessions import actions, status
        from sessions.models import SESSION

        announcements.on_run_status.append(status.follow_run)
        status.on_session_ended.append(status.tell_bridges)
        conversation_urls.url_names[SESSION] = "sessions:detail"
        conversation_urls.url_names[conversation_urls.LINKED_FILE] = "sessions:linked_file"
        users_of[Workspace].append(actions.live_sessions_in)
