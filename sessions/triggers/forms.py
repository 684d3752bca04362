"""The trigger form, as both the console and Django admin use it."""

import json
from collections.abc import Collection
from datetime import datetime
from typing import Any, cast

from django import forms

from primer_site.core import access
from primer_site.core.forms import PLAIN, DefinitionForm, secret_input
from primer_site.core.models import User
from primer_site.core.text import parse_json
from sessions.triggers import schedules
from sessions.triggers.models import KIND_FIELD, Kind, Trigger

MAX_OFFERED = 200
MADE_UP_ID = r"^workspace-[0-9a-f]{16}$"


class WallClockField(forms.DateTimeField):
    """A time with no zone, which the model places in the trigger's own."""

    widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")

    def to_python(self, value: Any) -> datetime | None:
        moment = super().to_python(value)
        return moment and moment.replace(tzinfo=None)


class TriggerForm(DefinitionForm):
    keeps_draft = True

    kind = forms.ChoiceField(choices=Kind.choices, widget=forms.RadioSelect)
    at = WallClockField(required=False, help_text="A time that has passed fires as soon as it is saved.")
    secret = forms.CharField(
        required=False,
        widget=secret_input(),
        help_text="Copy it from the sender. If you may choose it, make one with: openssl rand -hex 32",
    )
    input = forms.CharField(
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="What the session is given. {{ CEL }} can read body, headers and time: {{ body.issue.title }}.",
    )
    input_is_json = forms.BooleanField(required=False, label="The input is JSON")
    run_as_me = forms.BooleanField(required=False, label="Run it as me from now on")

    class Meta:
        model = Trigger
        fields = ["id", "description", "kind", "cron", "at", "timezone", "signature", "secret", "agent", "graph"]
        fields += ["input", "when", "allow_overlap", "enabled", "workspace", "repository", "ref"]
        labels = {"when": "Only when", "allow_overlap": "Fire even while its last session still runs"}
        help_texts = {"cron": "Minute, hour, day of month, month and day of week."}
        widgets = {
            "description": forms.TextInput({"autocomplete": "off"}),
            "cron": forms.TextInput(PLAIN | {"placeholder": "0 9 * * MON-FRI", "class": "mono"}),
            "when": forms.TextInput(PLAIN | {"placeholder": 'body.action == "opened"', "class": "mono"}),
            "ref": forms.TextInput(PLAIN),
            "timezone": forms.TextInput(PLAIN | {"list": "zones"}),
        }

    def __init__(self, *args: Any, user: User | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        trigger = self.instance
        for name, empty_label in (("workspace", "A new one for each session"), ("repository", "None")):
            field: Any = self.fields[name]
            field.empty_label = empty_label
            if user:
                usable = access.restrict(field.queryset, user, access.USE).values_list("pk", flat=True)
                # Most workspaces are made for one session, and nobody would pick those.
                offered = usable.exclude(id__regex=MADE_UP_ID)[:MAX_OFFERED] if name == "workspace" else usable
                field.queryset = field.queryset.filter(pk__in=[*offered, getattr(trigger, f"{name}_id") or ""])
        self.fields["signature"].required = False
        self.initial.update(secret="", kind=trigger.kind or Kind.SCHEDULE)
        cast(forms.ModelChoiceField, self.fields["agent"]).empty_label = "Choose an agent…"
        cast(forms.ModelChoiceField, self.fields["graph"]).empty_label = "…or a graph"
        if trigger.at:
            self.initial["at"] = trigger.local_at.replace(tzinfo=None)
        if not isinstance(trigger.input, str | None):
            self.initial.update(input=json.dumps(trigger.input, indent=2, ensure_ascii=False), input_is_json=True)
        if trigger.secret:
            self.fields["secret"].help_text = "Leave it blank to keep the present one."

    def must_have_seen(self) -> Collection[str]:
        # Whoever takes a trigger over lends their rights to all that it says.
        return self.fields.keys() if self["run_as_me"].data else ()

    def commit(self, actor: User) -> Trigger:
        if self.cleaned_data["run_as_me"]:
            self.instance.run_as = actor
        return super().commit(actor)

    def clean_signature(self) -> str:
        return self.cleaned_data["signature"] or self.instance.signature

    def clean(self) -> dict[str, Any]:
        super().clean()
        typed = self.cleaned_data
        typed["secret"] = typed.get("secret") or self.instance.secret
        for kind, name in KIND_FIELD.items():
            if kind != typed.get("kind"):
                # Hidden, so whatever it still holds is not meant.
                self.errors.pop(name, None)
                typed[name] = None if name == "at" else ""
        if self.instance.at and typed.get("at") == self.initial["at"].replace(second=0, microsecond=0):
            # The browser drops the seconds. That is no new time, which would fire again.
            typed["at"] = self.initial["at"]
        if typed.get("input_is_json"):
            try:
                typed["input"] = parse_json(typed.get("input", ""))
            except ValueError as error:
                self.add_error("input", f"This is not JSON: {error}. Put each {{{{ }}}} inside quotes.")
        return typed


class ScheduleForm(forms.Form):
    """A schedule as it is being typed."""

    cron = forms.CharField(required=False, max_length=200, validators=[schedules.validate_cron])
    timezone = forms.CharField(required=False, max_length=64, validators=[schedules.validate_zone])

    zones = staticmethod(schedules.zone_names)

    def times(self) -> list[datetime]:
        if not (self.is_valid() and self.cleaned_data["cron"]):
            return []
        return schedules.next_times(self.cleaned_data["cron"], self.cleaned_data["timezone"] or "UTC")

    def in_words(self) -> str:
        return schedules.in_words(self.cleaned_data["cron"])


class FireForm(forms.Form):
    body = forms.JSONField(
        required=False,
        initial=dict,
        widget=forms.Textarea(PLAIN | {"rows": 6}),
        help_text="JSON, as a sender would post it.",
    )
    headers = forms.CharField(
        required=False,
        widget=forms.Textarea(PLAIN | {"rows": 2, "class": "mono", "placeholder": "X-GitHub-Event: issues"}),
        help_text="One a line, for an input or a condition that reads them.",
    )

    def clean_headers(self) -> dict[str, str]:
        lines = [line.partition(":") for line in self.cleaned_data["headers"].splitlines() if line.strip()]
        for name, colon, _ in lines:
            if not (colon and name.strip()):
                raise forms.ValidationError(f"Write each header as Name: value. “{name[:60]}” is not.")
        return {name.strip(): value.strip() for name, _, value in lines}
