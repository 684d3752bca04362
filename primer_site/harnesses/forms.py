from functools import cached_property
from typing import Any

from django import forms

from agents.models import Agent
from primer_site.core.definitions.base import Definition
from primer_site.core.forms import PLAIN, secret_input
from primer_site.core.ids import validate_id
from primer_site.harnesses import limits
from primer_site.harnesses.installing import Plan, unanswered
from primer_site.harnesses.models import Harness
from primer_site.harnesses.parameters import Answer
from sessions.graphs.models import Graph
from sessions.triggers.models import Trigger

# Not a dot, which would break the selector that htmx makes of an id.
PARAMETER, EMPTY = "parameters-", "empty-"


class InstallForm(forms.ModelForm):
    """Where the harness is. Once that has been read, it also has the harness's parameters."""

    digest = forms.CharField(required=False, widget=forms.HiddenInput)
    shown_blank = forms.CharField(required=False, widget=forms.HiddenInput)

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

    @cached_property
    def refusals(self) -> dict[str, str]:
        """By parameter. They are shown with the next preview, since only that has the parameters' fields."""
        refusals = {}
        for name, value in self._typed().items():
            if len(value) > limits.MAX_PARAMETER_LENGTH:
                refusals[name] = f"A parameter has at most {limits.MAX_PARAMETER_LENGTH:,} characters."
            elif value and self.data.get(EMPTY + name):
                refusals[name] = "Type a new value or tick Empty, but not both."
        return refusals

    def parameters(self) -> dict[str, str]:
        """A blank one is emptied, unless the page showed it blank: then it keeps its stored value or its default."""
        shown_blank = self.cleaned_data["shown_blank"].split()
        return {
            name: value
            for name, value in self._typed().items()
            if name not in self.refusals and (value or name not in shown_blank or self.data.get(EMPTY + name))
        }

    def _typed(self) -> dict[str, str]:
        return {
            name.removeprefix(PARAMETER): value.replace("\r\n", "\n") if "\n" in value else value.strip()
            for name, value in self.data.items()
            if name.startswith(PARAMETER)
        }

    def show(self, plan: Plan) -> None:
        ticks = {name: value for name, value in self.data.items() if name.startswith(EMPTY)}
        blank = " ".join(answer.name for answer in plan.parameters if answer.kind == "secret" or not answer.is_set)
        # A field that is shown for the first time is not wrong for being empty, unless there is nothing to choose.
        not_yet_asked = [
            unanswered(answer)
            for answer in plan.parameters
            if PARAMETER + answer.name not in self.data and (answer.choices or answer.kind != "provider")
        ]
        self.data = {name: self.data.get(name) for name in self.Meta.fields} | ticks
        self.data |= {"digest": plan.digest, "shown_blank": blank}
        for answer in plan.parameters:
            self.fields[PARAMETER + answer.name] = _field_for(answer)
            self.data[PARAMETER + answer.name] = answer.value
            if answer.kind == "secret" and (answer.is_set or answer.is_redirected):
                self.fields[EMPTY + answer.name] = forms.BooleanField(label="Empty this secret", required=False)
        for name, detail in self.refusals.items():
            self.add_error(PARAMETER + name if PARAMETER + name in self.fields else None, detail)
        for problem in plan.problems:
            if problem in not_yet_asked and not self.cleaned_data["digest"]:
                continue
            if not problem.file and (name := problem.field.replace(".", "-")) in self.fields:
                self.add_error(name, problem.detail)
            else:
                self.add_error(None, str(problem))

    def parameter_fields(self) -> list[list[forms.BoundField]]:
        """Each parameter's field, and for a stored secret the box that empties it."""
        names = [name.removeprefix(PARAMETER) for name in self.fields if name.startswith(PARAMETER)]
        return [[self[each] for each in (PARAMETER + name, EMPTY + name) if each in self.fields] for name in names]


def _field_for(answer: Answer) -> forms.Field:
    words: dict[str, Any] = {"label": answer.name, "help_text": answer.description}
    if answer.kind in ("provider", "model"):
        return forms.ChoiceField(choices=[("", "Choose one"), *((name, name) for name in answer.choices)], **words)
    if answer.is_redirected:
        words["help_text"] = f"{answer.request} {answer.description}".strip()
    # A browser drops the line breaks from an input's value.
    text_widget = forms.Textarea(PLAIN | {"rows": 3}) if "\n" in answer.value else forms.TextInput(PLAIN)
    widget = secret_input(answer.is_set) if answer.kind == "secret" else text_widget
    return forms.CharField(widget=widget, max_length=limits.MAX_PARAMETER_LENGTH, **words)


def _checkboxes(model: type[Definition]) -> forms.Field:
    rows = model._default_manager.all()
    return forms.ModelMultipleChoiceField(rows, required=False, widget=forms.CheckboxSelectMultiple)


class ExportForm(forms.Form):
    id = forms.CharField(label="The harness's ID", initial="my-agents", validators=[validate_id])
    agents = _checkboxes(Agent)
    graphs = _checkboxes(Graph)
    triggers = _checkboxes(Trigger)

    def chosen(self) -> list[Definition]:
        return [row for name in ("agents", "graphs", "triggers") for row in self.cleaned_data.get(name, ())]

    def clean(self) -> None:
        if not self.chosen():
            self.add_error(None, "Choose at least one agent, graph or trigger.")
