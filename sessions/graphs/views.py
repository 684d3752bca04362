import json
from collections.abc import Sequence
from copy import copy
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse_lazy
from django.utils.functional import cached_property
from django_htmx.http import trigger_client_event

from primer_site.core import access, views
from primer_site.core.errors import Refusal, words_of
from primer_site.core.models import Role
from primer_site.core.web.concurrent_edits import OPENED_WITH
from sessions.graphs import drawing
from sessions.graphs.forms import SettingsForm
from sessions.graphs.models import MAX_PROBLEMS_NAMED, Graph
from sessions.graphs.source import Draft, fill_from, source_of

MEND_FIRST = "Not saved. Mend what is listed under the editor first."


class GraphList(views.ListView):
    template_name = "graphs/list.html"
    search_fields = ["id", "description"]
    filters = [views.Filter("min_role", "Minimum role", Role.choices)]

    def get_queryset(self) -> QuerySet[Graph]:
        return access.restrict(Graph, self.user).defer("source", "edges", "output").order_by("-created_at")


class GraphPage(views.RoleRequired):
    """A page about one graph. It is a 404 for a member who may not run that graph."""

    @cached_property
    def graph(self) -> Graph:
        return access.find(Graph, self.user, pk=self.kwargs["pk"])


class GraphEditor(GraphPage):
    """A POST saves the text, or with `check` only says what is wrong with it."""

    def get(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        text = self.first_text()
        return self.show(text, self.draft_of(text)[1], SettingsForm(self.graph).opened_with)

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not self.user.has_role(Role.OPERATOR):
            raise PermissionDenied("Editing a graph needs the operator role.")
        access.require(self.user, access.CHANGE, self.graph)
        text, opened_with = request.POST.get("source", ""), request.POST.get(OPENED_WITH, "")
        edited, draft = self.draft_of(text)
        if "check" in request.POST:
            return render(request, "graphs/report.html", _report(draft))
        if draft.mistakes:
            return self.show(text, draft, opened_with, [MEND_FIRST])
        form = SettingsForm(self.graph, edited, opened_with)
        refusals = [str(message) for errors in form.errors.values() for message in errors]
        if is_merged := (text := form.merged_source()) != edited.source:
            edited, draft = self.draft_of(text)
        if not (refusals := refusals or ([MEND_FIRST] if draft.mistakes else self.save(edited))):
            return self.saved(edited, draft, is_merged)
        return self.show(text, draft, form.opened_with, refusals, is_merged)

    def save(self, edited: Graph) -> list[str]:
        """Why it was refused, if it was."""
        try:
            edited.commit(self.user)
        except (Refusal, ValidationError) as error:
            return [words_of(error)]
        return []

    def first_text(self) -> str:
        return source_of(self.graph)

    def draft_of(self, text: str) -> tuple[Graph, Draft]:
        """The page's header goes on showing the graph as it is stored."""
        edited = copy(self.graph)
        return edited, fill_from(edited, text)

    def saved(self, edited: Graph, draft: Draft, is_merged: bool) -> HttpResponse:
        words = f"Graph “{edited}” was saved as version {edited.version}."
        if self.graph._state.adding or not views.is_htmx(self.request):
            messages.success(self.request, words)
            return views.go_to(self.request, edited.get_absolute_url())
        response = self.show(edited.source, draft, SettingsForm(edited).opened_with, is_merged=is_merged)
        trigger_client_event(response, "form:saved", after="settle")
        return trigger_client_event(response, "toast", {"text": words})

    def show(
        self, text: str, draft: Draft, opened_with: str, refusals: Sequence[str] = (), is_merged: bool = False
    ) -> HttpResponse:
        may_edit = access.may(self.user, access.CHANGE, self.graph) and not self.graph.managed_by
        context = {"graph": self.graph, "text": text, "refusals": refusals, "may_edit": may_edit}
        context |= {"form": {"opened_with": opened_with, "keeps_draft": may_edit}, "is_merged": is_merged}
        template = "graphs/saving.html" if views.is_htmx(self.request) else "graphs/editor.html"
        return render(self.request, template, context | _report(draft))


class GraphCreate(GraphEditor):
    role = Role.OPERATOR

    @cached_property
    def graph(self) -> Graph:
        return Graph()

    def first_text(self) -> str:
        return render_to_string("graphs/first.yaml")


class GraphDelete(views.DeleteView):
    role = Role.OPERATOR
    model = Graph
    template_name = "graphs/confirm_delete.html"
    success_url = reverse_lazy("graphs:list")


def _report(draft: Draft) -> dict[str, Any]:
    return {
        "mistakes": draft.mistakes[:MAX_PROBLEMS_NAMED],
        "more_mistakes": len(draft.mistakes[MAX_PROBLEMS_NAMED:]),
        "drawing": json.dumps(drawing.of_draft(draft)),
    }
