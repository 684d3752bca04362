"""Account > Connections."""

from functools import cached_property
from typing import Any

from django.contrib import messages
from django.forms import Form
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from primer_site.core import views
from toolsets.credentials import connections, oauth_flow
from toolsets.credentials.forms import KeysForm
from toolsets.models import StoredToolset


class ConnectionList(views.ListView):
    template_name = "toolsets/connections/list.html"
    search_fields = ["id"]

    def get_queryset(self) -> Any:
        return connections.connectable_by(self.user)


class OwnConnection(views.FormView):
    @cached_property
    def toolset(self) -> StoredToolset:
        return get_object_or_404(connections.connectable_by(self.user), pk=self.kwargs["pk"])

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(toolset=self.toolset, **kwargs)

    def get_success_url(self) -> str:
        wanted = self.request.GET.get("next", "")
        return wanted if url_has_allowed_host_and_scheme(wanted, None) else reverse("toolsets:connections")


class Connect(OwnConnection):
    template_name = "toolsets/connections/connect.html"
    form_class = KeysForm
    success_message = "Connected."

    def get_title(self) -> str:
        return f"Connect your {self.toolset.id} account"

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"toolset": self.toolset}

    def form_valid(self, form: Any) -> Any:
        if self.toolset.user_secrets:
            return super().form_valid(form)

        def respond(url: str, problem: str) -> HttpResponseBase:
            if problem:
                form.add_error(None, f"Signing in could not be started. {problem}")
            elif views.is_htmx(self.request):
                return views.go_to(self.request, url)
            # A plain form may not be redirected to another site, so it gets a link.
            page: Any = self.render_to_response(self.get_context_data(form=form, url=url))
            return page.render()

        return oauth_flow.connect(self.toolset, self.request, respond, self.get_success_url())


class Revoke(OwnConnection):
    template_name = "toolsets/connections/revoke.html"
    form_class = Form

    def get_title(self) -> str:
        return f"Disconnect your {self.toolset.id} account?"

    def form_valid(self, form: Any) -> Any:
        messages.success(self.request, "Disconnected.")
        return oauth_flow.disconnect(
            self.toolset, self.request, lambda *_: views.go_to(self.request, self.get_success_url())
        )
