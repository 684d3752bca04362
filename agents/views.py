from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.utils.functional import cached_property
from django.views import generic

from agents import denials, version_views
from agents.access import may_read_prompts
from agents.diffs import changes_between
from agents.modal import AgentModalForm
from agents.models import Agent
from agents.pins.changes import changed_tools
from agents.providers.models import Provider
from agents.runs.models import Run
from agents.status import by_toolset, status_of
from primer_site.core import access, views
from primer_site.core.errors import Refusal, words_of
from primer_site.core.models import Role
from toolsets.access import closed_to, is_closed
from toolsets.catalog import find_tools
from toolsets.tasks import once_probed

RECENT_RUNS = 10


class AgentList(views.ListView):
    template_name = "agents/list.html"
    search_fields = ["id", "name", "description", "model"]

    def get_queryset(self) -> QuerySet[Agent]:
        # Newest first, so that an agent is in sight as soon as it is created.
        return access.restrict(Agent, self.user).defer("system_prompt", "compaction_prompt").order_by("-created_at")

    def get_filters(self) -> list[views.Filter]:
        if not self.user.has_role(Role.OPERATOR):
            return []
        providers = self.get_queryset().order_by("provider").values_list("provider", flat=True).distinct()
        return [
            views.Filter("provider", "Provider", [(provider, provider) for provider in providers]),
            views.Filter("min_role", "Minimum role", Role.choices),
        ]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(has_provider=Provider.objects.exists, **kwargs)
        shown = [agent.id for agent in context["object_list"] if agent.pins]
        changes = changed_tools(among=shown) if shown and self.user.has_role(Role.OPERATOR) else []
        return context | {"with_changed_tools": {agent for change in changes for agent in change.agents}}


class AgentPage(views.RoleRequired):
    """A page about one agent. It is a 404 for a member who may not run that agent."""

    @cached_property
    def agent(self) -> Agent:
        return access.find(Agent, self.user, pk=self.kwargs["pk"])


class AgentOverview(AgentPage, generic.TemplateView):
    template_name = "agents/overview.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        # A deleted agent may have had the same id.
        runs = access.restrict(Run, self.user).filter(agent_name=self.agent.id, created_at__gte=self.agent.created_at)
        recent = runs.select_related("home").order_by("-created_at")[:RECENT_RUNS]
        return super().get_context_data(agent=self.agent, status=status_of(self.agent), runs=recent)


class AgentOpening(AgentPage):
    """What an empty chat shows of its agent."""

    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        return render(request, "agents/opening.html", {"agent": self.agent})


class CheckStatus(AgentPage):
    role = Role.OPERATOR

    def post(self, request: HttpRequest, pk: str) -> HttpResponseBase:
        def respond() -> HttpResponse:
            return render(request, "agents/status.html", {"agent": self.agent, "status": status_of(self.agent)})

        return once_probed(by_toolset(self.agent.tools), respond)


class AgentVersions(AgentPage, version_views.VersionList):
    noun = "agent"
    changes_between = staticmethod(changes_between)
    template_name = "agents/versions.html"
    search_fields = ["created_by", "description", "model", "tools", "system_prompt"]
    page_size = 20


class AgentRestore(AgentPage, version_views.VersionRestore):
    noun = "agent"
    changes_between = staticmethod(changes_between)
    template_name = "agents/restore.html"


class AgentConfig(AgentPage, generic.TemplateView):
    template_name = "agents/config.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        listed = find_tools(self.agent.tools)
        tools = [(tool_id, listed.get(tool_id)) for tool_id in sorted(self.agent.tools)]
        return super().get_context_data(
            agent=self.agent,
            tools=tools,
            shows_prompts=may_read_prompts(self.user),
            may_edit=access.may(self.user, access.CHANGE, self.agent),
        )


class DenyTool(AgentPage):
    role = Role.OPERATOR

    def post(self, request: HttpRequest, pk: str) -> HttpResponse:
        tool_id = request.POST.get("tool", "")
        try:
            messages.success(request, self.change(tool_id))
        except (Refusal, ValidationError) as error:
            messages.error(request, words_of(error))
        return redirect("agents:config", pk)

    def change(self, tool_id: str) -> str:
        if self.agent.managed_by and tool_id in self.agent.tools:
            denials.deny(self.agent, tool_id, self.user)
        else:
            self.agent.deny_kept_tool(tool_id, self.user)
        return f"{tool_id} is now denied in every session."


class LiftDenial(DenyTool):
    def change(self, tool_id: str) -> str:
        denials.lift(self.agent, tool_id, self.user)
        return f"The deny of {tool_id} was lifted."


class AgentModal(views.FormView):
    role = Role.OPERATOR
    model = Agent
    form_class = AgentModalForm
    template_name = "agents/form.html"

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        offered = form.fields["collections"]
        offered.choices = [choice for choice in offered.choices if not is_closed(choice[0], self.user)]
        return form

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(closed_toolsets=closed_to(self.user), **kwargs)


class AgentCreate(AgentModal, views.CreateView):
    success_url = reverse_lazy("agents:list")


class AgentEdit(AgentModal, views.UpdateView):
    def get_success_url(self) -> str:
        return reverse("agents:config", args=[self.object.id])


class AgentDelete(views.DeleteView):
    role = Role.OPERATOR
    model = Agent
    template_name = "agents/confirm_delete.html"
    success_url = reverse_lazy("agents:list")
