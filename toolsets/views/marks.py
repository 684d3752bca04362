"""Correcting a tool's marks."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.functional import cached_property
from django.utils.http import urlencode

from primer_site.core import views
from primer_site.core.models import Role
from toolsets import catalog
from toolsets.contract import SEPARATOR, Tool
from toolsets.forms.marks import MarkForm
from toolsets.models import ToolMark


def _in_its_toolset(mark: ToolMark) -> str:
    return f"{reverse('toolsets:detail', args=[mark.toolset])}?{urlencode({'q': mark.tool})}"


class EditMarks(views.UpdateView):
    role = Role.ADMIN
    form_class = MarkForm
    template_name = "toolsets/marks.html"

    @cached_property
    def tool(self) -> Tool:
        tool_id = f"{self.kwargs['pk']}{SEPARATOR}{self.request.GET.get('tool', '')}"
        if tool := catalog.find_tools([tool_id]).get(tool_id):
            return tool
        raise Http404

    def get_object(self, queryset: Any = None) -> ToolMark:
        return ToolMark.of(self.tool.toolset, self.tool.name)

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"tool": self.tool}

    def get_title(self) -> str:
        return f"Marks of {self.tool.name}"

    def get_success_message(self) -> str:
        return f"The marks of {self.tool.name} were saved."

    def get_success_url(self) -> str:
        return _in_its_toolset(self.object)


class ShowMark(views.RoleRequired):
    role = Role.OPERATOR

    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        return redirect(_in_its_toolset(get_object_or_404(ToolMark, pk=pk)))
