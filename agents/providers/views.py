from typing import Any

from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.urls import reverse, reverse_lazy
from django.views import generic

from agents.providers import tasks
from agents.providers.forms import ProbeForm, ProviderForm
from agents.providers.kinds import KINDS, LOCAL, OPENAI_COMPATIBLE
from agents.providers.known_models import STARTER_MODEL, STARTER_WINDOW, known_window
from agents.providers.models import Download, Provider, kind_choices
from primer_site.core import views
from primer_site.core.models import Job, Role
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.jobs import finished_job
from primer_site.core.runtime.worker import live_workers
from primer_site.core.web.deferred_response import DeferredResponse

POLL_SECONDS = 1


class ProviderList(views.ListView):
    role = Role.OPERATOR
    queryset = Provider.objects.defer("api_key")
    template_name = "providers/list.html"
    search_fields = ["id", "kind", "base_url", "models"]
    filters = [views.Filter("kind", "Kind", kind_choices().items())]


class ProviderDetail(views.RoleRequired, generic.DetailView):
    role = Role.OPERATOR
    model = Provider
    template_name = "providers/detail.html"

    def get_template_names(self) -> list[str]:
        only_models = self.request.headers.get("HX-Target") == "provider-models"
        return ["providers/models.html" if only_models else self.template_name]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        provider = self.object
        downloads = Download.objects.in_bulk(provider.model_names) if provider.kind == LOCAL else {}
        rows = [model | {"download": downloads.get(model["name"])} for model in provider.models]
        ready = sum(download.finished for download in downloads.values())
        return super().get_context_data(rows=rows, watching=provider.kind == LOCAL and ready < len(rows), **kwargs)


class Editing(views.FormView):
    role = Role.ADMIN
    model = Provider
    form_class = ProviderForm
    template_name = "providers/form.html"
    extra_context = {"starter_model": STARTER_MODEL, "starter_window": STARTER_WINDOW}

    def save(self, form: ProviderForm) -> Provider:
        provider = super().save(form)
        if provider.kind == LOCAL:
            # The download begins while the newcomer makes an agent.
            tasks.start(tasks.PREPARE, provider.endpoint(provider.model_names[0]), self.user)
        return provider

    def get_success_url(self) -> str:
        return reverse("providers:detail", args=[self.object.id])


class ProviderCreate(Editing, views.CreateView):
    def get_initial(self) -> dict[str, Any]:
        kind = self.request.GET.get("kind")
        if kind != LOCAL:
            return {"kind": kind if kind in KINDS else OPENAI_COMPATIBLE}
        free_id = "" if Provider.objects.filter(id=LOCAL).exists() else LOCAL
        return {"kind": LOCAL, "id": free_id, "models": [{"name": STARTER_MODEL, "context_window": STARTER_WINDOW}]}


class ProviderEdit(Editing, views.UpdateView):
    pass


class ProviderDelete(views.DeleteView):
    role = Role.ADMIN
    model = Provider
    success_url = reverse_lazy("providers:list")


class ProbeTyped(views.RoleRequired):
    """Test connection and Fetch models, on what the form holds now."""

    role = Role.ADMIN
    job_kind = ""

    def post(self, request: HttpRequest) -> HttpResponse:
        stored = get_object_or_404(Provider, id=request.GET["stored"]) if request.GET.get("stored") else None
        try:
            endpoint = ProbeForm(request.POST, instance=stored).endpoint()
        except ValidationError as error:
            return render(request, "providers/probe.html", {"error": error.messages[0]})
        return render(request, "providers/probe.html", {"job": tasks.start(self.job_kind, endpoint, self.user)})


class ProbeStored(views.RoleRequired):
    role = Role.ADMIN

    def post(self, request: HttpRequest, pk: str) -> HttpResponse:
        provider = get_object_or_404(Provider, id=pk)
        model = request.POST.get("model", provider.model_names[0])
        if model not in provider.model_names:
            raise Http404("The provider no longer lists that model.")
        job = tasks.start(tasks.TEST, provider.endpoint(model), self.user)
        return render(request, "providers/probe.html", {"job": job})


class ProbeResult(views.RoleRequired):
    role = Role.ADMIN

    def get(self, request: HttpRequest, job_id: str) -> HttpResponse:
        get_object_or_404(Job, id=job_id, user=self.user, kind__in=[tasks.TEST, tasks.FETCH])

        async def answer() -> HttpResponse:
            return HttpResponse(await db(_probe_page, await finished_job(job_id, POLL_SECONDS)))

        return DeferredResponse(answer)


def _probe_page(job: Job) -> str:
    context = {"job": job, "error": job.error, "picking": job.kind == tasks.FETCH}
    if not job.finished:
        context["no_worker"] = not live_workers().exists()
        context["download"] = Download.objects.filter(model=job.payload.get("model")).first()
    return render_to_string("providers/probe.html", context)


class KnownWindow(views.RoleRequired):
    role = Role.ADMIN

    def get(self, request: HttpRequest) -> HttpResponse:
        window = known_window(request.GET.get("kind", ""), request.GET.get("name", "").strip())
        return JsonResponse({"context_window": window})
