"""The list of repositories, and the dialogs in which admins register, change and delete one."""

from django.db.models import QuerySet
from django.urls import reverse_lazy

from agents.workspaces.forms import RepositoryForm
from agents.workspaces.models import Repository
from primer_site.core import access, views
from primer_site.core.models import Role


class RepositoryList(views.ListView):
    template_name = "workspaces/repositories.html"
    search_fields = ["id", "url"]

    def get_queryset(self) -> QuerySet[Repository]:
        return access.restrict(Repository, self.user)


class RepositoryCreate(views.CreateView):
    role, model, form_class = Role.ADMIN, Repository, RepositoryForm


class RepositoryEdit(views.UpdateView):
    role, model, form_class = Role.ADMIN, Repository, RepositoryForm


class RepositoryDelete(views.DeleteView):
    role, model = Role.ADMIN, Repository
    success_url = reverse_lazy("workspaces:repositories")
