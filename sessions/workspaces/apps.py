from django.apps import AppConfig


class WorkspacesConfig(AppConfig):
    name = "sessions.workspaces"
    label = "workspaces"
