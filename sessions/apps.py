from django.apps import AppConfig


class SessionsConfig(AppConfig):
    name = "sessions"
    # Django's own sessions app has the label "sessions".
    label = "agent_sessions"
    verbose_name = "Agent sessions"

    def ready(self) -> None:
        from agents.runs import notices
        from agents.runs.pages import places
        from primer_site.core.definitions import users_of
        from sessions import actions, status
        from sessions.models import SESSION
        from sessions.workspaces.models import Workspace

        notices.on_run_status.append(status.follow_run)
        status.on_session_ended.append(status.tell_bridges)
        places.url_names[SESSION] = "sessions:detail"
        places.url_names[places.LINKED_FILE] = "sessions:linked_file"
        users_of[Workspace].append(actions.live_sessions_in)
