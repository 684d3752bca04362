"""The list of workspaces, and the dialogs that create, change and delete one."""

from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce, NullIf
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse, reverse_lazy

from agents.runs.models import Run
from agents.workspaces import installing, packages
from agents.workspaces.access import listed_for
from agents.workspaces.forms import WorkspaceForm
from agents.workspaces.models import Workspace
from primer_site.core import access, views
from primer_site.core.models import Role


class Visible(views.RoleRequired):
    def get_queryset(self) -> QuerySet[Workspace]:
        return listed_for(self.user)


class WorkspaceList(Visible, views.ListView):
    template_name = "workspaces/list.html"
    search_fields = ["id", "owner__username"]
    filters = [views.Filter("network", "Network", [(True, "Allowed"), (False, "None")], "network_allowed")]

    def get_queryset(self) -> QuerySet[Workspace]:
        """Most ids are made up, so people know a workspace by what ran in it."""
        here = access.restrict(Run, self.user).filter(home__workspace_id=OuterRef("pk"), parent=None)
        names = here.order_by("-created_at").values(name=Coalesce(NullIf("label", Value("")), "agent_name"))
        return super().get_queryset().annotate(last_used_by=Subquery(names[:1]))

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        offers_packages = self.user.has_role(Role.ADMIN) and not packages.are_installed()
        return super().get_context_data(offers_packages=offers_packages, **kwargs)


class InstallPackages(views.RoleRequired):
    role = Role.ADMIN

    def post(self, request: HttpRequest) -> HttpResponse:
        installing.start(self.user)
        return views.go_to(request, reverse("console:jobs"))


class WorkspaceCreate(Visible, views.CreateView):
    form_class = WorkspaceForm

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"user": self.user}


class WorkspaceEdit(Visible, views.UpdateView):
    role = Role.ADMIN
    form_class = WorkspaceForm

    def get_object(self, queryset: Any = None) -> Workspace:
        return get_object_or_404(access.restrict(Workspace, self.user, access.CHANGE), pk=self.kwargs["pk"])

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"user": self.user}


class WorkspaceDelete(Visible, views.DeleteView):
    needs = access.USE
    template_name = "workspaces/confirm_delete.html"
    success_url = reverse_lazy("workspaces:list")
