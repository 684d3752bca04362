"""The Versions tab and Restore, which show each setting as YAML."""

from agents import version_views
from agents.diffs import Change, text_lines
from primer_site.core.formats.yaml_files import write_yaml
from sessions.graphs.models import SETTINGS, Settings
from sessions.graphs.views import GraphPage


def changes_between(older: Settings | None, newer: Settings) -> list[Change]:
    """With no `older`, everything counts as added."""
    texts = [(name, _lines(older, name) if older else [], _lines(newer, name)) for name in SETTINGS]
    return [Change(name, list(text_lines(before, after))) for name, before, after in texts if before != after]


def _lines(settings: Settings, name: str) -> list[str]:
    value = getattr(settings, name)
    return [] if value in ("", []) else write_yaml(value).splitlines()


class VersionList(GraphPage, version_views.VersionList):
    noun = "graph"
    changes_between = staticmethod(changes_between)
    template_name = "graphs/versions.html"
    search_fields = ["created_by", "description", "start"]
    page_size = 10


class VersionRestore(GraphPage, version_views.VersionRestore):
    noun = "graph"
    changes_between = staticmethod(changes_between)
    template_name = "graphs/restore.html"
