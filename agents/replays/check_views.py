"""An agent's Checks tab, and saving a turn as a check."""

from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.functional import cached_property

from agents.replays.forms import CheckForm, CheckFromTurnForm
from agents.replays.models import Check
from agents.replays.recordings import script_of
from agents.replays.starting import Trial, run_checks
from agents.replays.verdicts import latest_replay, verdict_of
from agents.replays.views import TurnDialog
from agents.views import AgentPage
from primer_site.core import views
from primer_site.core.errors import Conflict, words_of
from primer_site.core.models import Role


class CheckList(AgentPage, views.ListView):
    """With each one's last result on a version. Posting to it runs them."""

    role = Role.OPERATOR
    template_name = "replays/checks.html"
    search_fields = ["id", "description"]

    @cached_property
    def version(self) -> int:
        return self.kwargs.get("number", self.agent.version)

    def get_queryset(self) -> QuerySet[Check]:
        return self.agent.checks.defer("messages", "recording")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(agent=self.agent, version=self.version, parent="console/list.html", **kwargs)
        replays = {check: latest_replay(check, self.version) for check in context["object_list"]}
        return context | {
            "results": [(check, replay, replay and verdict_of(replay)) for check, replay in replays.items()],
            "is_running": any(replay and replay.run.is_live for replay in replays.values()),
        }

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            run_checks(self.agent, self.user, Trial(self.version))
        except (Conflict, ValidationError) as error:
            messages.error(request, words_of(error))
        return redirect(request.path)


class CheckFromTurn(TurnDialog, views.CreateView):
    model, form_class = Check, CheckFromTurnForm
    template_name = "replays/check_from_turn.html"
    title, submit_label = "Save this turn as a check", "Save"

    def get_form_kwargs(self) -> dict[str, Any]:
        agent, script = self.agent, script_of(self.turn)
        called = dict.fromkeys(entry["tool"] for entry in script.recording if not entry.get("is_error"))
        return super().get_form_kwargs() | {"instance": Check(agent=agent, must_call=list(called), **asdict(script))}


class CheckCreate(AgentPage, views.CreateView):
    role, model, form_class = Role.OPERATOR, Check, CheckForm

    def get_form_kwargs(self) -> dict[str, Any]:
        blank = Check(agent=self.agent, messages=[{"role": "user", "content": "Hello"}])
        return super().get_form_kwargs() | {"instance": blank}


class CheckEdit(views.UpdateView):
    role, model, form_class = Role.OPERATOR, Check, CheckForm


class CheckDelete(views.DeleteView):
    role, model = Role.OPERATOR, Check

    def get_success_url(self) -> str:
        return reverse("replays:checks", args=[self.object.agent_id])
