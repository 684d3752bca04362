from typing import Any

from django import forms

from agents.models import Agent
from primer_site.core.definitions import Definition
from primer_site.core.forms import PLAIN, secret_input
from primer_site.core.ids import validate_id
from primer_site.harnesses import limits
from primer_site.harnesses.installing import Plan
from primer_site.harnesses.models import Harness
from primer_site.harnesses.parameters import Answer
from sessions.graphs.models import Graph
from sessions.triggers.models import Trigger

# Not a dot, which would break the selector that htmx makes of an id.
PARAMETER = "parameters-"


class InstallForm(forms.ModelForm):
    """Where the harness is. Once that has been read, it also has the harness's parameters."""

    digest = forms.CharField(required=False, widget=forms.HiddenInput)

    class Meta:
        model = Harness
        fields = ["source", "ref", "path"]
        widgets = {
            "source": forms.TextInput(
                PLAIN | {"autofocus": True, "placeholder": "https://example.com/team/agents.git"}
            ),
            "ref": forms.TextInput(PLAIN),
            "path": forms.TextInput(PLAIN),
        }

    def parameters(self) -> dict[str, str]:
        """A blank one keeps its stored value or its default."""
        typed = {name: value.strip() for name, value in self.data.items() if name.startswith(PARAMETER)}
        return {
            name.removeprefix(PARAMETER): value[: limits.MAX_PARAMETER_LENGTH] for name, value in typed.items() if value
        }

    def show(self, plan: Plan) -> None:
        self.data = {name: self.data.get(name) for name in self.Meta.fields} | {"digest": plan.digest}
        for answer in plan.parameters:
            self.fields[PARAMETER + answer.name] = _field_for(answer)
            self.data[PARAMETER + answer.name] = answer.value
        for problem in plan.problems:
            if not problem.file and (name := problem.field.replace(".", "-")) in self.fields:
                self.add_error(name, problem.detail)
            else:
                self.add_error(None, str(problem))

    def parameter_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name.startswith(PARAMETER)]


def _field_for(answer: Answer) -> forms.Field:
    words: dict[str, Any] = {"label": answer.name, "help_text": answer.description}
    if answer.kind in ("provider", "model"):
        return forms.ChoiceField(choices=[("", "Choose one"), *((name, name) for name in answer.choices)], **words)
    widget = secret_input(answer.is_set) if answer.kind == "secret" else forms.TextInput(PLAIN)
    return forms.CharField(widget=widget, max_length=limits.MAX_PARAMETER_LENGTH, **words)


def _ticks(model: type[Definition]) -> forms.Field:
    rows = model._default_manager.all()
    return forms.ModelMultipleChoiceField(rows, required=False, widget=forms.CheckboxSelectMultiple)


class ExportForm(forms.Form):
    id = forms.CharField(label="The harness's ID", initial="my-agents", validators=[validate_id])
    agents = _ticks(Agent)
    graphs = _ticks(Graph)
    triggers = _ticks(Trigger)

    def chosen(self) -> list[Definition]:
        return [row for name in ("agents", "graphs", "triggers") for row in self.cleaned_data.get(name, ())]

    def clean(self) -> None:
        if not self.chosen():
            self.add_error(None, "Choose at least one agent, graph or trigger.")
