"""The Versions tab and Restore."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.functional import cached_property

from agents.diffs import Change, text_lines
from agents.version_views import RestoreForm
from primer_site.core import views
from primer_site.core.models import Role
from primer_site.core.yaml_files import write_yaml
from sessions.graphs.models import SETTINGS, GraphVersion, Settings
from sessions.graphs.views import GraphPage


def changes_between(older: Settings | None, newer: Settings) -> list[Change]:
    """With no `older`, everything counts as added."""
    texts = [(name, _lines(older, name) if older else [], _lines(newer, name)) for name in SETTINGS]
    return [Change(name, list(text_lines(before, after))) for name, before, after in texts if before != after]


def _lines(settings: Settings, name: str) -> list[str]:
    value = getattr(settings, name)
    return [] if value in ("", []) else write_yaml(value).removesuffix("...\n").splitlines()


class VersionList(GraphPage, views.ListView):
    role = Role.OPERATOR
    template_name = "graphs/versions.html"
    search_fields = ["created_by", "description", "start"]
    page_size = 10

    def get_queryset(self) -> QuerySet[GraphVersion]:
        return self.graph.versions.all()

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(graph=self.graph, parent="console/list.html", **kwargs)
        shown = context["object_list"]
        before = self.graph.versions.filter(number__in=[version.number - 1 for version in shown])
        older = {version.number + 1: version for version in before}
        return context | {
            "edits": [(version, changes_between(older.get(version.number), version)) for version in shown]
        }


class VersionRestore(GraphPage, views.FormView):
    role = Role.OPERATOR
    form_class = RestoreForm
    template_name = "graphs/restore.html"
    submit_label = "Restore"

    @cached_property
    def version(self) -> GraphVersion:
        return get_object_or_404(self.graph.versions, number=self.kwargs["number"])

    def get_title(self) -> str:
        return f"Restore version {self.version.number}?"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(graph=self.graph, changes=changes_between(self.graph, self.version), **kwargs)

    def save(self, form: RestoreForm) -> None:
        if form.cleaned_data["replaces"] not in (None, self.graph.version):
            raise ValidationError("Someone has just edited this graph. Check what would change now, then restore.")
        try:
            self.graph.restore(self.version, self.user)
        except ValidationError as error:
            # They name the graph's fields, which this form does not have.
            raise ValidationError(error.messages) from None
        finally:
            self.graph.refresh_from_db()

    def get_success_message(self) -> str:
        return f"Version {self.version.number} was restored."

    def get_success_url(self) -> str:
        return reverse("graphs:versions", args=[self.graph.id])
