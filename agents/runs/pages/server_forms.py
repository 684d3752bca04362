"""The form that an MCP server asks for, as a Django form. Its schema is a flat list of plain fields."""

import math
from functools import partial
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator, validate_email
from django.utils.text import capfirst

from agents.runs.inbox import decisions
from agents.runs.models import InboxItem
from agents.runs.pages.arguments import in_words
from primer_site.core.forms import ConsoleForm
from primer_site.core.models import User

INPUT_TYPES = {"email": "email", "uri": "url", "date": "date"}
EXAMPLE_TIME = "2026-03-14T15:00:00+01:00"
FORMAT_CHECKS: dict[str, Any] = {
    "email": validate_email,
    "uri": RegexValidator(r"^[a-zA-Z][a-zA-Z0-9+.-]*:\S+\Z", "Give a whole address, such as https://example.com."),
    "date-time": RegexValidator(
        r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)\Z",
        f"Give the date, the time and the offset from UTC, such as {EXAMPLE_TIME}.",
    ),
}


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
        values = {self.asked[key][0]: _answer(value, self.asked[key][1]) for key, value in self.cleaned_data.items()}
        return decisions.decide(item, person, not self.declines, values)


def _answer(value: Any, schema: dict[str, Any]) -> Any:
    """None leaves the field out."""
    if value in ("", []):
        # A server may fill in the default of a field that is left out, so one that can be empty is sent so.
        can_be_empty = not (_choices(schema) or any(map(schema.get, ("format", "pattern", "minLength"))))
        return value if schema.get("default") and (value == [] or can_be_empty) else None
    return int(value) if isinstance(value, float) and value.is_integer() else value


def answers_in_words(item: InboxItem) -> list[tuple[str, str]]:
    """Each field's label, and what was answered."""
    fields, answers = item.form["schema"]["properties"], item.form_answer["content"]
    return [(_label(name, field), _in_words(answers[name], field)) for name, field in fields.items() if name in answers]


def _in_words(value: Any, schema: dict[str, Any]) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    titles = dict(_choices(schema))
    return ", ".join(titles.get(each, str(each)) for each in (value if isinstance(value, list) else [value]))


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
        # A list that has a default is sent also when it is empty.
        options["required"] = is_required or bool(schema.get("default") and schema.get("minItems"))
        options["validators"] = [partial(_check_count, **_bounds(schema, least="minItems", most="maxItems"))]
        return forms.MultipleChoiceField(choices=_choices(schema), widget=forms.CheckboxSelectMultiple, **options)
    if choices := _choices(schema):
        values = {str(value): value for value, _ in choices}
        return forms.TypedChoiceField(choices=[("", "Choose…"), *choices], coerce=values.get, **options)
    if kind in ("integer", "number"):
        options |= _bounds(schema, min_value="minimum", max_value="maximum")
        return (forms.IntegerField if kind == "integer" else forms.FloatField)(**options)
    text_format = str(schema.get("format"))
    attributes = {"type": INPUT_TYPES.get(text_format, "text"), "autocomplete": "off"}
    if text_format == "date-time":
        attributes["placeholder"] = EXAMPLE_TIME
    options |= _bounds(schema, min_length="minLength", max_length="maxLength")
    options["validators"] = [FORMAT_CHECKS[text_format]] if text_format in FORMAT_CHECKS else []
    return forms.CharField(widget=forms.TextInput(attributes), **options)


def _bounds(schema: dict[str, Any], **keywords: str) -> dict[str, Any]:
    """By the names that the form field has for them. One that is no number is left out."""
    return {option: schema[name] for option, name in keywords.items() if type(schema.get(name)) in (int, float)}


def _check_count(ticked: list[str], least: float = 0, most: float = math.inf) -> None:
    if not least <= len(ticked) <= most:
        raise ValidationError(f"Tick at least {least}." if len(ticked) < least else f"Tick at most {most}.")


def _choices(schema: dict[str, Any]) -> list[tuple[Any, str]]:
    match schema:
        case {"type": "array", "items": dict(items)}:
            return _choices(items)
        case {"enum": list(values), "enumNames": list(names)} if len(values) == len(names):
            pairs = list(zip(values, names, strict=True))
        case {"enum": list(values)}:
            pairs = [(value, value) for value in values]
        case {"oneOf": list(branches)} | {"anyOf": list(branches)}:
            pairs = [(each.get("const"), each.get("title")) for each in branches if isinstance(each, dict)]
        case _:
            pairs = []
    return [(value, str(title or value)) for value, title in pairs if isinstance(value, str | int | float)]
