"""The forms that start and continue a session."""

import json
from typing import Any, cast

from django import forms
from django.core.exceptions import ValidationError

from agents.models import Agent
from agents.workspaces.models import Repository, Workspace
from primer_site.core import access
from primer_site.core.forms import PLAIN, ConsoleForm
from primer_site.core.models import User
from primer_site.core.outbound.git import validate_ref
from primer_site.core.text import parse_json
from sessions.actions import start_session
from sessions.graphs.models import Graph
from sessions.models import Session

WORKSPACES_OFFERED = 200
TARGETS: dict[str, Any] = {"agent": Agent, "graph": Graph}


class StartForm(ConsoleForm, forms.Form):
    keeps_draft = True

    target = forms.ChoiceField(label="Agent or graph")
    input = forms.CharField(
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 6, "autofocus": True}),
        help_text="An agent gets this as its first message. A graph reads it as JSON if it is JSON, else as text.",
    )
    workspace = forms.ChoiceField(required=False, help_text="The folder that it works in, which outlives it.")
    repository = forms.ModelChoiceField(
        Repository.objects.none(), required=False, empty_label="None", help_text="A new workspace starts as its clone."
    )
    ref = forms.CharField(
        required=False,
        max_length=255,
        validators=[validate_ref],
        widget=forms.TextInput(PLAIN),
        help_text="A branch, a tag or a commit. The repository's default branch if left blank.",
    )

    def __init__(self, user: User, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.workspaces = access.restrict(Workspace, user, access.USE)
        groups = [(f"{kind.title()}s", _choices(kind, user)) for kind in TARGETS]
        self.offered = [group for group in groups if group[1]]
        asked = (self.data or self.initial).get("target")
        is_offered = any(asked == value for _, choices in self.offered for value, _ in choices)
        # If the chosen one has been deleted, a browser would silently select the first.
        nothing = [] if asked is None or is_offered else [("", "Choose an agent or a graph")]
        cast(forms.ChoiceField, self.fields["target"]).choices = [*nothing, *self.offered]
        ids = self.workspaces.values_list("id", flat=True)
        recent = dict.fromkeys([*ids.filter(id=self._asked_workspace()), *ids[:WORKSPACES_OFFERED]])
        choices = [("", "A new workspace"), *((each, each) for each in recent)]
        cast(forms.ChoiceField, self.fields["workspace"]).choices = choices
        repositories = access.restrict(Repository, user, access.USE)
        cast(forms.ModelChoiceField, self.fields["repository"]).queryset = repositories
        if not (self.data.get("repository") or repositories.exists()):
            del self.fields["repository"], self.fields["ref"]

    def _asked_workspace(self) -> str:
        return (self.data or self.initial).get("workspace", "").replace("\0", "")

    def clean_input(self) -> Any:
        text = self.cleaned_data["input"].replace("\r\n", "\n")
        if not self.cleaned_data.get("target", "").startswith("graph:"):
            return text
        try:
            return parse_json(text)
        except ValueError as error:
            if text.lstrip().startswith(("{", "[")):
                raise ValidationError(f"This is not JSON: {error}. To send it as text, put it in quotes.") from None
            return text

    def commit(self, actor: User) -> Session:
        fields = self.cleaned_data
        kind, _, target_id = fields["target"].partition(":")
        if (target := TARGETS[kind].objects.filter(id=target_id).first()) is None:
            raise ValidationError(f"The {kind} {target_id} has been deleted.")
        workspace = self.workspaces.filter(id=fields["workspace"]).first()
        clone_of = {"repository": fields.get("repository"), "ref": fields.get("ref", "")}
        return start_session(actor, target, fields["input"], workspace, **clone_of)


class ContinueForm(ConsoleForm, forms.Form):
    keeps_draft = True

    content = forms.CharField(
        label="What should it do next?",
        strip=False,
        widget=forms.Textarea({"rows": 6, "autofocus": True}),
        help_text="The agent goes on with all that was said, in the same workspace.",
    )

    def clean_content(self) -> str:
        return self.cleaned_data["content"].replace("\r\n", "\n")


def _choices(kind: str, user: User) -> list[tuple[str, str]]:
    rows = access.restrict(TARGETS[kind], user, access.USE)
    named = rows.values_list("id", "name" if kind == "agent" else "id", "description")
    return [(f"{kind}:{pk}", " · ".join(filter(None, [name or pk, about[:60]]))) for pk, name, about in named]


def why_not_again(session: Session, user: User) -> str:
    """Empty if the user can still run the agent or graph that the session ran."""
    # A newer one with the same id is another thing.
    target = TARGETS[session.kind].objects.filter(id=session.name, created_at__lte=session.created_at).first()
    if target and access.may(user, access.USE, target):
        return ""
    cause = "is no longer one that you may run" if target else "has been deleted"
    return f"The {session.kind} {session.name} {cause}. Its input is filled in: choose what should get it."


def initial_like(session: Session) -> dict[str, str]:
    """The fields that would start the session again."""
    given = session.input
    is_plain = isinstance(given, str) and (session.agent or given.lstrip()[:1].isalpha())
    text = given if is_plain else json.dumps(given, ensure_ascii=False)
    return {"target": f"{session.kind}:{session.name}", "input": text, "workspace": session.workspace_id or ""}
