from django.urls import reverse_lazy

from primer_site.core import views
from primer_site.core.models import Role
from toolsets.web.forms import AllowedHostForm
from toolsets.web.models import AllowedHost

LIST_URL = reverse_lazy("web:hosts")


class HostList(views.ListView):
    role = Role.ADMIN
    queryset = AllowedHost.objects.all()
    template_name = "web/hosts.html"
    search_fields = ["host", "description"]


class HostCreate(views.CreateView):
    role = Role.ADMIN
    form_class = AllowedHostForm
    success_url = LIST_URL
    title = "Allow a host"
    submit_label = "Allow"


class HostEdit(views.UpdateView):
    role = Role.ADMIN
    model = AllowedHost
    form_class = AllowedHostForm
    success_url = LIST_URL


class HostDelete(views.DeleteView):
    role = Role.ADMIN
    model = AllowedHost
    success_url = LIST_URL
