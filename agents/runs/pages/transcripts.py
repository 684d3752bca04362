"""The fragments behind `{% transcript %}`, for a transcript of any kind."""

from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents.runs.engine.turn import LIMITS
from agents.runs.models import Run, RunStatus, ToolCall, Transcript
from agents.runs.pages.cards import open_under
from agents.runs.pages.entries import entries_before, entries_between
from primer_site.core import access
from primer_site.core.models import User
from primer_site.core.views import RoleRequired

_SEQ = forms.IntegerField(min_value=0, max_value=2**31 - 1, required=False)


def present_state(transcript: Transcript, user: User) -> dict[str, Any]:
    """What is shown below the messages."""
    newest = Run.objects.select_related("home").defer("output").filter(id=transcript.shown_run_id)
    run = newest.first() if transcript.shown_run_id else None
    return {
        "transcript": transcript,
        "run": run,
        "items": open_under(run, user),
        "may_steer": access.may(user, access.USE, transcript),
        "hit_limit": run is not None and run.status == RunStatus.COMPLETED and run.stop_reason in LIMITS,
    }


class Fragment(RoleRequired):
    def transcript(self) -> Transcript:
        return access.find(Transcript, self.user, pk=self.kwargs["pk"])

    def seq(self, name: str, default: int) -> int:
        try:
            seq = _SEQ.clean(self.request.GET.get(name))
        except forms.ValidationError:
            raise BadRequest(f"{name} must be a message's seq.") from None
        return default if seq is None else seq


class Whole(Fragment):
    """The read-only component, to load when it comes into view."""

    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        return render(request, "runs/call.html#steps", {"transcript": self.transcript()})


class Earlier(Fragment):
    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        transcript = self.transcript()
        stretch = entries_before(transcript, self.seq("before", transcript.last_seq + 1))
        return render(request, "runs/transcript.html#entries", {"stretch": stretch, "transcript": transcript})


class Changes(Fragment):
    """The messages past `after` up to `through`, and the present state."""

    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        transcript = self.transcript()
        through = min(self.seq("through", transcript.last_seq), transcript.last_seq)
        stretch = entries_between(transcript, self.seq("after", 0), through)
        context = {"stretch": stretch, "reached": stretch.entries[-1].message.seq if stretch.has_more else through}
        return render(request, "runs/changes.html", context | present_state(transcript, self.user))


class CallPart(RoleRequired):
    """What a call's card leaves out until it is asked for."""

    part = ""

    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        call = access.find(ToolCall, self.user, pk=pk)
        return render(request, f"runs/call.html#{self.part}", {"call": call})
