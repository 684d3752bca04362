import json
from typing import Any

from django import forms

from agents.models import Agent
from agents.providers.models import Provider
from agents.replays.models import EXPECTATIONS, Check
from agents.replays.starting import Trial
from primer_site.core.forms import DefinitionForm
from primer_site.core.text import parse_json

NEWEST_VERSIONS = 200
AS_CODE = {"class": "mono", "spellcheck": "false", "autocapitalize": "none"}


class TrialForm(forms.Form):
    version = forms.TypedChoiceField(coerce=int)
    model = forms.ChoiceField(required=False)

    def __init__(self, agent: Agent, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        fields: dict[str, Any] = self.fields
        fields["version"].choices = [
            (number, f"{number}{' (current)' * (number == agent.version)}, on {model}")
            for number, model in agent.versions.values_list("number", "model")[:NEWEST_VERSIONS]
        ]
        models = [f"{row.id}/{name}" for row in Provider.objects.only("models") for name in row.model_names]
        fields["model"].choices = [("", "The version's own"), *zip(models, models, strict=True)]

    def trial(self) -> Trial:
        provider, _, model = self.cleaned_data["model"].partition("/")
        return Trial(self.cleaned_data["version"], provider, model)


class Lines(forms.CharField):
    widget = forms.Textarea(AS_CODE | {"rows": "2"})

    def prepare_value(self, value: Any) -> Any:
        # A condition written through the API may span lines.
        return "\n".join(each.replace("\n", " ") for each in value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).removeprefix("\ufeff").split("\n") if line.strip()]


class Entries(forms.CharField):
    widget = forms.Textarea(AS_CODE | {"rows": "8"})

    def prepare_value(self, value: Any) -> Any:
        return json.dumps(value, indent=2, ensure_ascii=False) if isinstance(value, list) else value

    def clean(self, value: Any) -> Any:
        try:
            return parse_json(super().clean(value).removeprefix("\ufeff") or "[]")
        except ValueError as error:
            raise forms.ValidationError(f"This is not usable JSON: {error}.") from None


class ExpectationsForm(DefinitionForm):
    keeps_draft = True

    must_call = Lines(required=False, help_text="One tool's id on each line.")
    must_not_call = Lines(required=False)
    conditions = Lines(
        required=False,
        help_text='CEL, one on each line: output.contains("shipped"), or calls.all(call, call.args.order == "A17").',
    )


class CheckFromTurnForm(ExpectationsForm):
    any_arguments = forms.BooleanField(
        required=False,
        label="Answer a recorded tool whatever its arguments",
        help_text="For tools that take free text, which a model words anew each time.",
    )

    class Meta:
        model = Check
        fields = ["id", "description", *EXPECTATIONS]

    def commit(self, actor: Any) -> Any:
        if self.cleaned_data["any_arguments"]:
            for entry in self.instance.recording:
                del entry["arguments"]
        return super().commit(actor)


class CheckForm(ExpectationsForm):
    messages = Entries(help_text="The conversation so far. Each is {role, content}, and the last is the user's.")
    recording = Entries(required=False, help_text="Each is {tool, arguments, result}. With no arguments, any match.")
    steers = Entries(required=False, help_text="What the user adds in mid-turn. Each is {step, content}.")

    class Meta:
        model = Check
        fields = ["id", "description", *EXPECTATIONS, "messages", "recording", "steers"]
