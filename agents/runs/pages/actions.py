"""Views for one-click actions on a run, such as Stop and Retry."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from agents.runs.engine.lifecycle import cancel_run, retry_run
from agents.runs.models import Run
from primer_site.core import access
from primer_site.core.errors import Refusal
from primer_site.core.views import RoleRequired, is_htmx


class Action(RoleRequired):
    """A plain form is sent back to the row's page. A live page gets no content, and hears of the change as news."""

    model: Any

    def act(self, row: Any) -> None:
        raise NotImplementedError

    def post(self, request: HttpRequest, pk: str) -> HttpResponse:
        row = access.find(self.model, self.user, access.USE, pk=pk)
        try:
            self.act(row)
        except (Refusal, PermissionDenied) as refusal:
            if is_htmx(request):
                return HttpResponse(str(refusal), "text/plain; charset=utf-8", getattr(refusal, "status", 403))
            messages.error(request, str(refusal))
        return HttpResponse(status=204) if is_htmx(request) else redirect(row)


class RunCancel(Action):
    model = Run

    def act(self, row: Run) -> None:
        cancel_run(row)


class RunRetry(Action):
    model = Run

    def act(self, row: Run) -> None:
        retry_run(row)
