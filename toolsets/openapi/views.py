import json
from functools import cached_property
from typing import Any

from django import forms
from django.http import Http404, HttpResponseBase

from primer_site.core import views
from primer_site.core.errors import Refusal
from primer_site.core.forms import PLAIN, tool_arguments_in
from primer_site.core.models import Role
from primer_site.core.text import storable
from toolsets import catalog
from toolsets.contract import SEPARATOR, Tool
from toolsets.models import Kind, StoredToolset
from toolsets.openapi.trying import try_operation

BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


class ArgumentsForm(forms.Form):
    arguments = forms.CharField(widget=forms.Textarea({"rows": 6, "class": "mono", **PLAIN}), help_text="As JSON.")

    def clean_arguments(self) -> dict[str, Any]:
        return tool_arguments_in(self.cleaned_data["arguments"])


def _outline(schema: dict[str, Any]) -> Any:
    """A value of that form, with only what is required."""
    if "properties" in schema:
        return {name: _outline(schema["properties"][name]) for name in schema.get("required", ())}
    return schema.get("default", next(iter(schema.get("enum", ())), BLANKS.get(str(schema.get("type")))))


class TryOperation(views.FormView):
    role = Role.ADMIN
    form_class = ArgumentsForm
    template_name = "toolsets/try.html"
    submit_label = "Send"

    @cached_property
    def tool(self) -> Tool:
        tool_id = f"{self.kwargs['pk']}{SEPARATOR}{storable(self.request.GET.get('tool', ''))}"
        is_api = StoredToolset.objects.filter(pk=self.kwargs["pk"], kind=Kind.OPENAPI).exists()
        if not is_api or not (tool := catalog.find_tools([tool_id]).get(tool_id)):
            raise Http404
        return tool

    def get_title(self) -> str:
        return f"Try {self.tool.name}"

    def get_initial(self) -> dict[str, Any]:
        return {"arguments": json.dumps(_outline(self.tool.input_schema), indent=2, ensure_ascii=False)}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(tool=self.tool, **kwargs)

    def form_valid(self, form: Any) -> Any:
        def respond(status: str, result: str) -> HttpResponseBase:
            return self.render_to_response(self.get_context_data(form=form, status=status, result=result)).render()  # type: ignore[attr-defined]

        try:
            return try_operation(self.tool, form.cleaned_data["arguments"], self.user, respond)
        except Refusal as refusal:
            form.add_error("arguments", refusal.detail)
            return self.form_invalid(form)
