from django.apps import AppConfig


class GroupsConfig(AppConfig):
    name = "primer_site.core.groups"
