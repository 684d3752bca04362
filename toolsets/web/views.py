from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse_lazy

from primer_site.core import views
from primer_site.core.models import Role
from primer_site.core.runtime.jobs import start_job
from primer_site.core.web.deferred_response import after_job
from toolsets.web import searching
from toolsets.web.forms import AllowedHostForm, SearchServiceForm
from toolsets.web.models import AllowedHost, SearchService

LIST_URL = reverse_lazy("web:hosts")
SEARCH_URL = reverse_lazy("web:search")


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


class SearchPage(views.RoleRequired):
    role = Role.ADMIN

    def get(self, request: HttpRequest) -> HttpResponse:
        return render(request, "web/search.html", {"service": SearchService.objects.first()})


class SearchCreate(views.CreateView):
    role = Role.ADMIN
    form_class = SearchServiceForm
    success_url = SEARCH_URL
    title = "Set up web search"
    submit_label = "Save"


class SearchEdit(views.UpdateView):
    role = Role.ADMIN
    model = SearchService
    form_class = SearchServiceForm
    success_url = SEARCH_URL


class SearchDelete(views.DeleteView):
    role = Role.ADMIN
    model = SearchService
    success_url = SEARCH_URL


class SearchTryOut(views.RoleRequired):
    """A worker makes the search, since it is the workers that must reach the service."""

    role = Role.ADMIN

    def post(self, request: HttpRequest) -> HttpResponseBase:
        started = start_job(searching.TRY_OUT.name, None, self.user, "Try web search")

        seconds = searching.MAX_SECONDS + 5
        return after_job(started, seconds, lambda job: render(request, "web/search.html#outcome", {"job": job}))
