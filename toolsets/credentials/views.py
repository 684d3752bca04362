from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.functional import cached_property
from django_htmx.http import HttpResponseClientRefresh

from primer_site.core.errors import Conflict
from primer_site.core.models import Role
from primer_site.core.views import RoleRequired
from toolsets.credentials import oauth_flow
from toolsets.credentials.connections import connectable_by
from toolsets.models import StoredToolset


class OAuthStep(RoleRequired):
    role = Role.ADMIN

    @cached_property
    def toolset(self) -> StoredToolset:
        return get_object_or_404(StoredToolset.objects.filter(command=""), pk=self.kwargs["pk"])


class Connect(OAuthStep):
    def post(self, request: HttpRequest, pk: str) -> HttpResponseBase:
        def respond(url: str, problem: str) -> HttpResponse:
            return render(request, "toolsets/oauth/link.html", {"url": url, "problem": problem})

        try:
            return oauth_flow.connect(self.toolset, request, respond)
        except Conflict as conflict:
            return respond("", conflict.detail)


class Callback(RoleRequired):
    def get(self, request: HttpRequest, pk: str, issuer: str) -> HttpResponseBase:
        toolset = connectable_by(self.user).filter(pk=pk).first()
        if toolset is None and not self.user.has_role(Role.ADMIN):
            raise PermissionDenied("Only an admin connects a toolset for everyone.")
        toolset = toolset or get_object_or_404(StoredToolset.objects.filter(command=""), pk=pk)
        home = reverse("toolsets:connections") if toolset.is_per_user else reverse("toolsets:detail", args=[pk])

        def respond(back_to: str, problem: str) -> HttpResponse:
            if problem:
                context = {"toolset_id": pk, "problem": problem, "home": home}
                return render(request, "toolsets/oauth/failed.html", context, status=400)
            return redirect(back_to or home)

        return oauth_flow.finish(toolset, request, respond)


class Disconnect(OAuthStep):
    def post(self, request: HttpRequest, pk: str) -> HttpResponseBase:
        try:
            return oauth_flow.disconnect(self.toolset, request, lambda *outcome: HttpResponseClientRefresh())
        except Conflict:
            return HttpResponseClientRefresh()
