from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse_lazy

from primer_site.core import views
from primer_site.core.models import Role
from toolsets.search.entries import Kind
from toolsets.search.forms import SearchSettingsForm
from toolsets.search.models import SearchSettings
from toolsets.search.queries import MAX_QUERY_LENGTH, Query
from toolsets.search.tasks import once_found

HITS = 20


class Search(views.RoleRequired):
    """The page comes at once, and then asks for its results."""

    def get(self, request: HttpRequest) -> HttpResponse:
        text, kind = request.GET.get("q", "").strip()[:MAX_QUERY_LENGTH], request.GET.get("kind", "")
        if not views.is_htmx(request):
            context = {"text": text, "kind": kind, "kinds": Kind.choices, "max_length": MAX_QUERY_LENGTH}
            return render(request, "search/page.html", context)
        if not text:
            return render(request, "search/results.html")
        query = Query(text, self.user.username, kind, HITS)
        return once_found(query, self.user, lambda found: render(request, "search/results.html", {"found": found}))


class Settings(views.UpdateView):
    role = Role.ADMIN
    form_class = SearchSettingsForm
    success_url = reverse_lazy("search:page")
    title = "Embedding model"

    def get_object(self, queryset: Any = None) -> SearchSettings:
        return SearchSettings.current()

    def get_success_message(self) -> str:
        return "Saved. The next search uses this model."
