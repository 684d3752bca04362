"""The form that an MCP server asks for, as a Django form. Its schema is a flat list of plain fields."""

from typing import Any

from django import forms
from django.utils.text import capfirst

from agents.runs.inbox import decisions
from agents.runs.models import InboxItem
from agents.runs.pages.arguments import in_words
from primer_site.core.forms import ConsoleForm
from primer_site.core.models import User

INPUT_TYPES = {"email": "email", "uri": "url", "date": "date"}


class ServerForm(ConsoleForm, forms.Form):
    def __init__(self, data: Any, item: InboxItem) -> None:
        schema = item.form.get("schema") or {"properties": {}}
        # By number, since the server's names could be anything.
        self.asked = {f"field_{number}": each for number, each in enumerate(schema["properties"].items())}
        self.declines = bool(data) and data.get("decision") == "reject"
        self.base_fields = {  # type: ignore[misc]
            key: _field(name, field, name in schema["required"])
            for key, (name, field) in self.asked.items()
            if not self.declines
        }
        super().__init__(data, auto_id=f"{item.id}_%s")

    def settle(self, item: InboxItem, person: User) -> InboxItem:
        values = {self.asked[key][0]: value for key, value in self.cleaned_data.items() if value not in (None, "")}
        return decisions.decide(item, person, not self.declines, values)


def answers_in_words(item: InboxItem) -> list[tuple[str, str]]:
    """Each field's label, and what was answered."""
    fields, answers = item.form["schema"]["properties"], item.form_answer["content"]
    return [(_label(name, field), _in_words(answers[name])) for name, field in fields.items() if name in answers]


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return ", ".join(value) if isinstance(value, list) else str(value)


def _label(name: str, schema: dict[str, Any]) -> str:
    return capfirst(str(schema.get("title") or in_words(name)))


def _field(name: str, schema: dict[str, Any], is_required: bool) -> forms.Field:
    about = str(schema.get("description") or "")
    options: dict[str, Any] = {"label": _label(name, schema), "help_text": about, "required": is_required}
    options["initial"], kind = schema.get("default"), schema.get("type")
    if kind == "boolean":
        options["required"] = False
        return forms.BooleanField(**options)
    if kind == "array":
        choices = _choices(schema["items"] if isinstance(schema.get("items"), dict) else {})
        return forms.MultipleChoiceField(choices=choices, widget=forms.CheckboxSelectMultiple, **options)
    if choices := _choices(schema):
        values = {str(value): value for value, _ in choices}
        return forms.TypedChoiceField(choices=[("", "Choose…"), *choices], coerce=values.get, **options)
    if kind in ("integer", "number"):
        return (forms.IntegerField if kind == "integer" else forms.FloatField)(**options)
    attributes = {"type": INPUT_TYPES.get(str(schema.get("format")), "text"), "autocomplete": "off"}
    return forms.CharField(widget=forms.TextInput(attributes), **options)


def _choices(schema: dict[str, Any]) -> list[tuple[Any, str]]:
    match schema:
        case {"enum": list(values), "enumNames": list(names)} if len(values) == len(names):
            pairs = list(zip(values, names, strict=True))
        case {"enum": list(values)}:
            pairs = [(value, value) for value in values]
        case {"oneOf": list(branches)} | {"anyOf": list(branches)}:
            pairs = [(each.get("const"), each.get("title")) for each in branches if isinstance(each, dict)]
        case _:
            pairs = []
    return [(value, str(title or value)) for value, title in pairs if isinstance(value, str | int | float)]
