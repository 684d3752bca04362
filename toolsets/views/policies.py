from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse_lazy

from primer_site.core import views
from primer_site.core.errors import Forbidden
from primer_site.core.models import Role
from toolsets import catalog
from toolsets.contract import Tool
from toolsets.forms.policies import COUNTS, PolicyForm
from toolsets.gate.rules import Action
from toolsets.models import EVERY_TOOL, Policy


class PolicyList(views.ListView):
    role = Role.OPERATOR
    queryset = Policy.objects.all()
    template_name = "toolsets/policies/list.html"
    search_fields = ["id", "toolset", "tool", "rules"]

    def get_filters(self) -> Sequence[views.Filter]:
        return [
            views.Filter("toolset", "Toolset", [(each, each) for each in catalog.toolset_ids()]),
            views.Filter("otherwise", "Otherwise", Action.choices),
        ]


class Editing(views.FormView):
    role = Role.OPERATOR
    model = Policy
    form_class = PolicyForm
    template_name = "toolsets/policies/editor.html"
    success_url = reverse_lazy("toolsets:policies")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(actions=Action.choices, counts=COUNTS.values(), **kwargs)
        form = context["form"]
        try:
            if self.object:
                self.object.require_editor(self.user)
        except Forbidden as refusal:
            context["locked_because"] = refusal.detail
        return context | _tool_hints(form["toolset"].value() or "", form["tool"].value() or "")

    def get_success_message(self) -> str:
        return f"The policy for {self.object.subject} was saved."

    def saved(self) -> HttpResponse:
        if warning := self.object.warning:
            messages.warning(self.request, warning)
        return super().saved()


class PolicyCreate(Editing, views.CreateView):
    def get_initial(self) -> dict[str, Any]:
        query = self.request.GET
        return {"toolset": query.get("toolset"), "tool": query.get("tool", ""), "otherwise": Action.ASK}


class PolicyEdit(Editing, views.UpdateView):
    def get_title(self) -> str:
        return f"Policy for {self.get_object().subject}"


class PolicyDelete(views.DeleteView):
    role = Role.OPERATOR
    model = Policy
    template_name = "toolsets/policies/confirm_delete.html"
    success_url = reverse_lazy("toolsets:policies")


class ToolHints(views.RoleRequired):
    """The names to choose a tool from, and the arguments of the chosen one."""

    role = Role.OPERATOR

    def get(self, request: HttpRequest) -> HttpResponse:
        hints = _tool_hints(request.GET.get("toolset", ""), request.GET.get("tool", ""))
        return render(request, "toolsets/policies/tool_hints.html", hints)


def _tool_hints(toolset: str, name: str) -> dict[str, list[str] | Tool | None]:
    tools = catalog.all_tools(toolset=toolset) if toolset.isprintable() and toolset else []
    chosen = catalog.in_full(tool for tool in tools if tool.name == name.strip())
    return {"tool_names": [EVERY_TOOL, *(tool.name for tool in tools)], "tool": next(iter(chosen), None)}
