"""The Share dialog."""

import re
from functools import cached_property
from typing import Any

from django import forms

from agents.runs.models import Transcript
from agents.runs.templatetags.runs import conversation_url
from agents.sharing.readers import Readers, checked_groups, checked_users, require_sharer, share
from agents.sharing.restricted import restricted_in
from primer_site.core import access, views
from primer_site.core.fields import group_choices
from primer_site.core.models import Role, User
from primer_site.core.web.concurrent_edits import EditForm


def _ticks(label: str, **options: Any) -> forms.MultipleChoiceField:
    widget = forms.CheckboxSelectMultiple({"class": "choices-inline"})
    return forms.MultipleChoiceField(label=label, required=False, widget=widget, **options)


class ShareForm(EditForm, forms.Form):
    added = forms.CharField(
        label="Add people",
        required=False,
        max_length=5_000,
        help_text="Usernames, with commas or spaces between them.",
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"}),
    )
    users = _ticks("People who can read it", help_text="Untick someone to stop sharing with them at once.")
    groups = _ticks("Groups that can read it")

    def __init__(self, home: Transcript, owner: User, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"initial": vars(Readers.of(home))})
        # A member is not shown the names of other people's groups.
        known = [each for each, _ in group_choices()] if owner.has_role(Role.OPERATOR) else owner.group_ids
        for name, choices in {"users": home.reader_users, "groups": sorted({*known, *home.reader_groups})}.items():
            self.fields[name].choices = [(each, each) for each in choices]  # type: ignore[attr-defined]
            if not choices:
                del self.fields[name]

    def clean_added(self) -> list[str]:
        return checked_users(re.findall(r"[^\s,;]+", self.cleaned_data["added"]))

    def readers(self) -> Readers:
        given = self.cleaned_data
        users = checked_users([*given.get("users", ()), *given["added"]])
        return Readers(users, checked_groups(given.get("groups", ())))


class ShareDialog(views.FormView):
    kind = ""
    form_class = ShareForm
    template_name = "sharing/dialog.html"

    @cached_property
    def home(self) -> Transcript:
        home = access.find(Transcript, self.user, pk=self.kwargs["pk"], kind=self.kind)
        require_sharer(self.user, home.owner_id)
        return home

    def get_title(self) -> str:
        return f"Share this {self.kind}"

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"home": self.home, "owner": self.user}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        link = views.public_url(self.request, self.get_success_url())
        return super().get_context_data(home=self.home, link=link, restricted=restricted_in(self.home), **kwargs)

    def save(self, form: ShareForm) -> None:
        share(self.home, self.user, readers := form.readers())
        names = ", ".join([*readers.users, *readers.groups])
        self.success_message = f"It is shared with {names}." if names else "It is not shared with anyone."

    def get_success_url(self) -> str:
        return conversation_url(self.home)
