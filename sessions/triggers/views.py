from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse, reverse_lazy
from django.utils.functional import cached_property
from django.views import generic

from primer_site.core import access, views
from primer_site.core.errors import Conflict, words_of
from primer_site.core.formats.interpolation import as_text
from primer_site.core.models import Role
from primer_site.core.text import storable
from sessions.triggers import schedules
from sessions.triggers.events import headers_read_by
from sessions.triggers.firing import fire_now
from sessions.triggers.forms import FireForm, ScheduleForm, TriggerForm
from sessions.triggers.models import Firing, Kind, Trigger


class TriggerList(views.ListView):
    role = Role.OPERATOR
    queryset = Trigger.objects.defer("secret", "input")
    template_name = "triggers/list.html"
    search_fields = ["id", "description", "agent__id", "graph__id"]
    filters = [views.Filter("kind", "Kind", Kind.choices), views.Filter("enabled", "State", [(1, "On"), (0, "Off")])]


class TriggerPage(views.RoleRequired):
    role: str = Role.OPERATOR
    needs = access.VIEW

    @cached_property
    def trigger(self) -> Trigger:
        return access.find(Trigger.objects.select_related("run_as"), self.user, self.needs, pk=self.kwargs["pk"])


class TriggerDetail(TriggerPage, views.ListView):
    template_name = "triggers/detail.html"
    search_fields = ["detail", "delivery", "idempotency_key", "session__pk"]
    filters = [views.Filter("status", "Status", Firing.Status.choices)]

    def get_queryset(self) -> QuerySet[Firing]:
        return self.trigger.firings.select_related("session").defer("session__input")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        trigger, path = self.trigger, reverse("triggers:hook", args=[self.trigger.id])
        return super().get_context_data(
            trigger=trigger,
            input=as_text(trigger.input),
            in_words=trigger.cron and schedules.in_words(trigger.cron),
            hook_url=views.public_url(self.request, path),
        )


class TriggerEditor(views.FormView):
    role: str = Role.OPERATOR
    model = Trigger
    form_class = TriggerForm
    template_name = "triggers/form.html"

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"user": self.user}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        typed = {name: context["form"][name].value() for name in ("cron", "timezone")}
        return context | {"schedule": ScheduleForm(typed)}


class TriggerCreate(TriggerEditor, views.CreateView):
    pass


class TriggerEdit(TriggerEditor, views.UpdateView):
    pass


class TriggerDelete(views.DeleteView):
    role = Role.OPERATOR
    model = Trigger
    success_url = reverse_lazy("triggers:list")


class NextTimes(views.RoleRequired, generic.TemplateView):
    role = Role.OPERATOR
    template_name = "triggers/times.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return {"schedule": ScheduleForm(self.request.GET)}


class Switch(TriggerPage):
    def post(self, request: HttpRequest, pk: str) -> HttpResponse:
        try:
            with transaction.atomic():
                Trigger.lock(pk)
                trigger = access.find(Trigger, self.user, access.CHANGE, pk=pk)
                trigger.enabled = request.POST.get("enabled") == "true"
                trigger.commit(self.user)
        except (Conflict, ValidationError) as error:
            messages.error(request, words_of(error))
        return views.go_to(request, trigger.get_absolute_url())


class FireNow(TriggerPage, views.FormView):
    """A webhook's dialog asks for a body and headers first. Other kinds are posted to at once."""

    needs = access.USE
    form_class = FireForm
    submit_label = "Fire now"

    def get_initial(self) -> dict[str, Any]:
        return {"headers": "\n".join(f"{name}: " for name in headers_read_by(self.trigger.input, self.trigger.when))}

    def get_title(self) -> str:
        return f"Fire {self.trigger.id} now"

    def save(self, form: FireForm) -> Firing:
        try:
            body = storable(form.cleaned_data["body"])
        except ValueError as error:
            raise ValidationError({"body": f"This JSON cannot be used: {error}."}) from None
        return fire_now(self.trigger.id, self.user, body, form.cleaned_data["headers"])

    def saved(self) -> HttpResponse:
        if self.object.session_id:
            messages.success(self.request, "A session was started.")
        elif self.object.status == Firing.Status.SKIPPED:
            messages.warning(self.request, "No session was started, since the trigger's condition was false.")
        else:
            messages.error(self.request, self.object.detail)
        return views.go_to(self.request, self.trigger.get_absolute_url())
