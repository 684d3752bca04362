"""The Versions tab and Restore, for agents and graphs alike."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.functional import cached_property

from agents.diffs import Change
from primer_site.core import views
from primer_site.core.models import Role


class VersionPage(views.RoleRequired):
    role = Role.OPERATOR
    # "agent" or "graph". The view and its template hold the definition under that name.
    noun: str
    changes_between: Callable[[Any, Any], list[Change]]

    @property
    def definition(self) -> Any:
        return getattr(self, self.noun)


class VersionList(VersionPage, views.ListView):
    def get_queryset(self) -> Any:
        return self.definition.versions.all()

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(parent="console/list.html", **kwargs)
        shown = context["object_list"]
        before = self.definition.versions.filter(number__in=[version.number - 1 for version in shown])
        older = {version.number + 1: version for version in before}
        edits = [(version, self.changes_between(older.get(version.number), version)) for version in shown]
        return context | {self.noun: self.definition, "edits": edits}


class RestoreForm(forms.Form):
    # The version that the dialog's diff was drawn against.
    replaces = forms.IntegerField(required=False, widget=forms.HiddenInput)


class VersionRestore(VersionPage, views.FormView):
    form_class = RestoreForm
    submit_label = "Restore"

    @cached_property
    def version(self) -> Any:
        return get_object_or_404(self.definition.versions, number=self.kwargs["number"])

    def get_title(self) -> str:
        return f"Restore version {self.version.number}?"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        # A restore keeps the groups.
        self.version.groups = self.definition.groups
        changes = self.changes_between(self.definition.versions.first(), self.version)
        return super().get_context_data(changes=changes, **kwargs) | {self.noun: self.definition}

    def save(self, form: RestoreForm) -> None:
        if form.cleaned_data["replaces"] not in (None, self.definition.version):
            raise ValidationError(f"Someone has just edited this {self.noun}. Check the changes, then restore.")
        try:
            self.definition.restore(self.version, self.user)
        except ValidationError as error:
            self.definition.refresh_from_db()
            # They name the definition's fields, which this form does not have.
            raise ValidationError(error.messages) from None

    def get_success_message(self) -> str:
        return f"Version {self.version.number} was restored."

    def get_success_url(self) -> str:
        return reverse(f"{self.noun}s:versions", args=[self.definition.id])
