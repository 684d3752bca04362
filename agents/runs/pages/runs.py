"""The list of runs, and a run's page."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from agents.access import may_read_prompts
from agents.models import AgentVersion
from agents.runs.access import is_only_reader
from agents.runs.engine.requests import system_prompt_of
from agents.runs.models import Message, Run, RunStatus, Step
from agents.runs.pages.cards import open_under
from agents.runs.pages.timeline import branch_of
from agents.runs.prompt import history
from primer_site.core import access
from primer_site.core.views import Filter, ListView, RoleRequired, is_htmx

# Of a step's input, unless all are asked for.
MESSAGES_SHOWN = 20


class RunList(ListView):
    template_name = "runs/list.html"
    search_fields = ["id", "agent_name", "label", "error_detail"]
    filters = [Filter("status", "Status", RunStatus.choices)]

    def get_queryset(self) -> QuerySet[Run]:
        own = access.restrict(Run, self.user).filter(user=self.user, parent=None).select_related("home")
        return own.defer("output").order_by("-created_at")

    def narrow(self, rows: Any, dropdown: Filter, value: Any) -> Any:
        return rows.filter(open_items__gt=0) if value == RunStatus.PARKED else rows.filter(status=value, open_items=0)


class RunDetail(RoleRequired):
    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        run = get_object_or_404(access.restrict(Run, self.user).select_related("home", "parent", "version"), pk=pk)
        context = {"run": run, "items": open_under(run, self.user), "only_reads": is_only_reader(self.user, run.home)}
        if is_htmx(request):
            return render(request, "runs/detail.html#overview", context)
        return render(request, "runs/detail.html", context | {"branch": branch_of(run), "top": run})


class RunBranch(RoleRequired):
    """A page of the rows below a run, on the time scale of the run whose page is open."""

    def get(self, request: HttpRequest, top: str, pk: str) -> HttpResponse:
        runs = Run.objects.select_related("home").filter(access.condition(self.user, access.VIEW, Run))
        top_run = get_object_or_404(runs, pk=top)
        branch = branch_of(get_object_or_404(runs.under(top_run), pk=pk), request.GET.get("page", ""))
        return render(request, "runs/branch.html", {"branch": branch, "top": top_run})


class StepDetail(RoleRequired):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        steps = access.restrict(Step, self.user)
        step = get_object_or_404(steps.select_related("run__version", "run__transcript"), pk=pk)
        context: dict[str, Any] = {"step": step}
        if step.number and (version := _version_sent(step)):
            sent = history.as_sent(step).messages
            left_out = 0 if "all" in request.GET else max(len(sent) - MESSAGES_SHOWN, 0)
            # The system prompt may hold what is the owner's alone, and no part of the conversation.
            shows_system = may_read_prompts(self.user) and not is_only_reader(self.user, step.run.transcript)
            context |= {
                "version": version,
                "system": system_prompt_of(step.run, version, step.run.transcript, for_page=True)
                if shows_system
                else "",
                "tools": [tool for tool in version.callable_tools if tool not in step.tools_left_out],
                "sent": sent[left_out:],
                "left_out": left_out,
                "answer": Message.objects.filter(transcript=step.run.transcript, seq=step.message_seq).first(),
            }
        return render(request, "runs/step.html", context)


def _version_sent(step: Step) -> AgentVersion | None:
    version = step.version or step.run.version
    # A retry moves a run to its agent's newest version, which the steps before it never saw.
    if version and version.agent and version.created_at > step.started_at:
        return version.agent.version_at(step.run.created_at)
    return version
