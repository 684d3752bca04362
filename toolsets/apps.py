from django.apps import AppConfig


class ToolsetsConfig(AppConfig):
    name = "toolsets"
