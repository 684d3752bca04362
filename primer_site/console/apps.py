from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "primer_site.console"
