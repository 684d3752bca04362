"""Starting a replay, and showing it beside its original."""

from collections import defaultdict
from itertools import zip_longest
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.functional import cached_property

from agents.models import Agent
from agents.replays.forms import TrialForm
from agents.replays.models import Replay
from agents.replays.recordings import agent_of_turn
from agents.replays.starting import replay_turn
from agents.replays.verdicts import verdict_of
from agents.runs.access import find_run_to_copy
from agents.runs.models import Message, MessageRole, Run, ToolCall
from agents.runs.pages.cards import open_under
from primer_site.core import access, views
from primer_site.core.errors import Conflict
from primer_site.core.models import Role


class TurnDialog(views.FormView):
    """A dialog about a turn that the user may see."""

    role = Role.OPERATOR

    @cached_property
    def turn(self) -> Run:
        return find_run_to_copy(self.user, self.kwargs["run"])

    @cached_property
    def agent(self) -> Agent:
        return agent_of_turn(self.turn)

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().dispatch(request, *args, **kwargs)
        except Conflict as conflict:
            return HttpResponse(conflict.detail, "text/plain", status=conflict.status)


class ReplayStart(TurnDialog):
    form_class = TrialForm
    template_name = "replays/start.html"
    title, submit_label = "Replay this turn", "Replay"

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"agent": self.agent}

    def save(self, form: TrialForm) -> Replay:
        try:
            return replay_turn(self.turn, self.user, form.trial())
        except ValidationError as error:
            # It may name the provider, which is no field of this form.
            raise ValidationError(error.messages) from None

    def saved(self) -> HttpResponse:
        return views.go_to(self.request, self.object.get_absolute_url())


class ReplayDetail(views.RoleRequired):
    role = Role.OPERATOR

    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        replay = access.find(Replay.objects.select_related("run__home", "run__version"), self.user, pk=pk)
        runs = [run for run in (replay.original, replay.run) if run]
        asked = Message.objects.filter(transcript=pk, role=MessageRole.USER, run_id="").order_by("seq")
        context = {
            "replay": replay,
            "runs": runs,
            "prompt": asked.last(),
            "steps": list(zip_longest(*map(_steps, runs))),
            "verdict": verdict_of(replay) if replay.of_check_id else None,
            "items": open_under(replay.run, self.user),
        }
        return render(request, "replays/detail.html", context)


def _steps(run: Run) -> list[tuple[str, list[ToolCall]]]:
    calls = defaultdict(list)
    for call in run.calls.defer("images"):
        calls[call.step_number].append(call)
    answers = Message.objects.filter(transcript=run.transcript_id, run_id=run.id, role=MessageRole.ASSISTANT)
    return [(answer.content, calls[number]) for number, answer in enumerate(answers.order_by("seq"), 1)]
