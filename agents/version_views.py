"""The Versions tab and Restore."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.functional import cached_property

from agents.diffs import changes_between
from agents.models import AgentVersion
from agents.views import AgentPage
from primer_site.core import views
from primer_site.core.models import Role


class VersionList(AgentPage, views.ListView):
    role = Role.OPERATOR
    template_name = "agents/versions.html"
    search_fields = ["created_by", "description", "model", "tools", "system_prompt"]
    page_size = 20

    def get_queryset(self) -> QuerySet[AgentVersion]:
        return self.agent.versions.all()

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(agent=self.agent, parent="console/list.html", **kwargs)
        shown = context["object_list"]
        older = {row.number + 1: row for row in self.agent.versions.filter(number__in=[v.number - 1 for v in shown])}
        return context | {"edits": [(row, changes_between(older.get(row.number), row)) for row in shown]}


class RestoreForm(forms.Form):
    # The version that the dialog's diff was drawn against.
    replaces = forms.IntegerField(required=False, widget=forms.HiddenInput)


class VersionRestore(AgentPage, views.FormView):
    role = Role.OPERATOR
    form_class = RestoreForm
    template_name = "agents/restore.html"
    submit_label = "Restore"

    @cached_property
    def version(self) -> AgentVersion:
        return get_object_or_404(self.agent.versions, number=self.kwargs["number"])

    def get_title(self) -> str:
        return f"Restore version {self.version.number}?"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        changes = changes_between(self.agent.current, self.version)
        return super().get_context_data(agent=self.agent, changes=changes, **kwargs)

    def save(self, form: RestoreForm) -> None:
        if form.cleaned_data["replaces"] not in (None, self.agent.version):
            raise ValidationError("Someone has just edited this agent. Check what would change now, then restore.")
        try:
            self.agent.restore(self.version, self.user)
        except ValidationError as error:
            # They name the agent's fields, which this form does not have.
            raise ValidationError(error.messages) from None

    def get_success_message(self) -> str:
        return f"Version {self.version.number} was restored."

    def get_success_url(self) -> str:
        return reverse("agents:versions", args=[self.agent.id])
