from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.functional import cached_property
from django_htmx.http import HttpResponseClientRefresh

from primer_site.core.errors import Conflict
from primer_site.core.models import Role
from primer_site.core.views import RoleRequired
from toolsets.credentials import oauth_flow
from toolsets.models import StoredToolset


class OAuthStep(RoleRequired):
    role = Role.ADMIN

    @cached_property
    def toolset(self) -> StoredToolset:
        return get_object_or_404(StoredToolset.objects.exclude(url=""), pk=self.kwargs["pk"])


class Connect(OAuthStep):
    def post(self, request: HttpRequest, pk: str) -> HttpResponseBase:
        def respond(url: str, problem: str) -> HttpResponse:
            return render(request, "toolsets/oauth/link.html", {"url": url, "problem": problem})

        return oauth_flow.connect(self.toolset, request, respond)


class Callback(OAuthStep):
    def get(self, request: HttpRequest, pk: str, issuer: str) -> HttpResponseBase:
        def respond(result: Any, problem: str) -> HttpResponse:
            if problem:
                return render(request, "toolsets/oauth/failed.html", {"toolset_id": pk, "problem": problem}, status=400)
            return redirect("toolsets:detail", pk)

        return oauth_flow.finish(self.toolset, request, respond)


class Disconnect(OAuthStep):
    def post(self, request: HttpRequest, pk: str) -> HttpResponseBase:
        try:
            return oauth_flow.disconnect(self.toolset, request, lambda *outcome: HttpResponseClientRefresh())
        except Conflict:
            return HttpResponseClientRefresh()
