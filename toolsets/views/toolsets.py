from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db import transaction
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse, reverse_lazy
from django_htmx.http import HttpResponseClientRefresh, trigger_client_event

from primer_site.core import access, views
from primer_site.core.models import Role, User
from primer_site.core.runtime.worker import live_workers
from toolsets import catalog, registry
from toolsets.contract import Tool
from toolsets.credentials.issuers import redirect_path
from toolsets.forms.client_config import ClientConfigForm
from toolsets.forms.servers import ToolsetForm
from toolsets.gate import checks
from toolsets.guard.marks import Marks
from toolsets.models import Kind, Policy, StoredTool, StoredToolset

KINDS = dict(Kind.choices) | {"built_in": "Built in", "python": "Python"}


@dataclass(frozen=True)
class ToolsetRow:
    id: str
    kind: str
    tool_count: int
    status: str = "ok"
    address: str = ""

    @property
    def kind_label(self) -> str:
        return KINDS[self.kind]


@dataclass(frozen=True)
class ToolRow:
    tool: Tool
    policy: Policy | None
    marks: Marks
    # Why it is not offered to agents, or "".
    problem: str


def _kind_in_code(toolset_id: str) -> str:
    return "built_in" if toolset_id in registry.RESERVED_IDS else "python"


class ToolsetList(views.ListView):
    role = Role.OPERATOR
    template_name = "toolsets/list.html"
    filters = [views.Filter("kind", "Kind", KINDS.items())]

    def get_queryset(self) -> Any:
        counts = Counter(tool.toolset for tool in registry.tools())
        servers = StoredToolset.objects.select_related("health").defer("env", "headers").annotate(count=Count("tools"))
        rows = [ToolsetRow(each, _kind_in_code(each), counts[each]) for each in registry.ids()]
        rows += [ToolsetRow(each.id, each.kind, each.count, each.status, each.address) for each in servers]
        return sorted(rows, key=lambda row: row.id)

    def search(self, rows: list[ToolsetRow], text: str) -> list[ToolsetRow]:
        return [row for row in rows if catalog.matches(text, row.id, row.address)]

    def narrow(self, rows: list[ToolsetRow], dropdown: views.Filter, value: str) -> list[ToolsetRow]:
        return [row for row in rows if row.kind == value]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(has_servers=StoredToolset.objects.exists(), **kwargs)


class ToolsetDetail(views.ListView):
    """A toolset's health, above the list of its tools."""

    role = Role.OPERATOR
    template_name = "toolsets/detail.html"

    @cached_property
    def server(self) -> StoredToolset | None:
        """None for a toolset in code."""
        pk, servers = self.kwargs["pk"], StoredToolset.objects.select_related("health")
        if pk in registry.ids():
            return None if registry.hides_stored(pk) else servers.filter(pk=pk).first()
        return get_object_or_404(servers, pk=pk)

    def get_queryset(self) -> Any:
        if self.server:
            return self.server.tools.defer("operation").order_by("name")
        return catalog.in_full(catalog.all_tools(toolset=self.kwargs["pk"]))

    def search(self, rows: Any, text: str) -> Any:
        # Every tool here has the toolset's id in its own, so that part would match them all.
        words = text.replace(f"{self.kwargs['pk']}__", "")
        return [row for row in rows if catalog.matches(words, row.name, row.description)]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        toolset_id = self.kwargs["pk"]
        kind = self.server.kind if self.server else _kind_in_code(toolset_id)
        context = super().get_context_data(toolset_id=toolset_id, server=self.server, kind=KINDS[kind], **kwargs)
        shown = context["object_list"]
        policies = checks.policies_for(toolset_id, [each.name for each in shown])
        tools = [each if isinstance(each, Tool) else self._as_tool(each) for each in shown]
        marks = checks.marks_of(tools)
        rows = [
            ToolRow(tool, policies[tool.name], marks[tool.id], getattr(listed, "problem", ""))
            for tool, listed in zip(tools, shown, strict=True)
        ]
        return context | {"object_list": rows, "people": self._people, "redirect_uri": self._redirect_uri}

    def _redirect_uri(self) -> str:
        path = redirect_path(self.server.server) if self.server and self.server.takes_sign_in else ""
        return path and views.public_url(self.request, path)

    def _people(self) -> list[User]:
        users = User.objects.filter(is_active=True)
        return [user for user in users if self.server and access.may(user, access.USE, self.server)]

    def _as_tool(self, listed: StoredTool) -> Tool:
        return listed.as_tool(listed.toolset.safe_to_repeat, listed.toolset.trusted)


class ListingProgress(views.RoleRequired):
    """Polled while a worker lists the tools. The page reloads when they are in."""

    role = Role.OPERATOR

    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        if not (toolset := StoredToolset.objects.filter(pk=pk, health=None).first()):
            return HttpResponseClientRefresh()
        context = {"no_worker": not live_workers().exists(), "job": toolset.running_listing()}
        return render(request, "toolsets/listing.html", context)


class Editing(views.FormView):
    role = Role.ADMIN
    model = StoredToolset
    form_class = ToolsetForm
    template_name = "toolsets/form.html"

    def get_success_url(self) -> str:
        return reverse("toolsets:detail", args=[self.object.id])


class ToolsetCreate(Editing, views.CreateView):
    title = "Add a toolset"
    submit_label = "Add"

    def get_initial(self) -> dict[str, Any]:
        return {"kind": kind} if (kind := self.request.GET.get("kind")) in Kind.values else {}


class ImportServers(views.FormView):
    role = Role.ADMIN
    form_class = ClientConfigForm
    title = "Paste MCP servers"
    submit_label = "Add"
    success_url = reverse_lazy("toolsets:list")

    def get_success_message(self) -> str:
        return f"Added {', '.join(toolset.id for toolset in self.object)}."


class ToolsetEdit(Editing, views.UpdateView):
    pass


class ToolsetDelete(views.DeleteView):
    role = Role.ADMIN
    model = StoredToolset
    success_url = reverse_lazy("toolsets:list")


class Refresh(views.RoleRequired):
    role = Role.ADMIN

    def post(self, request: HttpRequest, pk: str) -> HttpResponse:
        get_object_or_404(StoredToolset, pk=pk).refresh(self.user)
        return views.go_to(request, reverse("toolsets:detail", args=[pk]))


class MarkSafeToRepeat(views.RoleRequired):
    role = Role.ADMIN

    @transaction.atomic
    def post(self, request: HttpRequest, pk: str) -> HttpResponse:
        if not (toolset := StoredToolset.lock(pk)):
            raise Http404
        tool = get_object_or_404(toolset.tools, name=request.POST.get("tool", "").replace("\0", ""))
        is_safe = "is_safe" in request.POST
        toolset.mark_safe_to_repeat(tool.name, is_safe, self.user)
        text = f"{tool.name} is {'now' if is_safe else 'no longer'} marked safe to repeat."
        return trigger_client_event(HttpResponse(status=204), "toast", {"text": text})
