from typing import Any

from django.urls import reverse_lazy
from django.views import generic

from primer_site.core import views
from primer_site.core.groups.forms import GroupForm
from primer_site.core.groups.models import Group, members_of
from primer_site.core.models import Role


class GroupList(views.ListView):
    role = Role.OPERATOR
    model = Group
    template_name = "groups/list.html"
    search_fields = ["id", "description"]


class GroupDetail(views.RoleRequired, generic.DetailView):
    role = Role.OPERATOR
    model = Group
    template_name = "groups/detail.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(members=members_of([self.object.id]), **kwargs)


class GroupCreate(views.CreateView):
    role = Role.ADMIN
    form_class = GroupForm


class GroupEdit(views.UpdateView):
    role = Role.ADMIN
    model = Group
    form_class = GroupForm


class GroupDelete(views.DeleteView):
    role = Role.ADMIN
    model = Group
    success_url = reverse_lazy("groups:list")
