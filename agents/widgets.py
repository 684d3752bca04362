"""Form fields for an agent's two lists: its tools, and the parts of its system prompt."""

from typing import Any

from django import forms
from django.core.validators import ProhibitNullCharactersValidator


class TextsField(forms.Field):
    """A list of texts, without the empty ones."""

    def to_python(self, value: Any) -> list[str]:
        ProhibitNullCharactersValidator()("".join(value or ()))
        return [text for text in value or () if text]


class LinesWidget(forms.Textarea):
    """One item a line. It also reads checkboxes that share its name."""

    def format_value(self, value: Any) -> str:
        return "\n".join(value or ())

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return [line.strip() for text in data.getlist(name) for line in text.split("\n")]

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False  # With nothing ticked a browser sends nothing, which means no tools.


class PartsWidget(forms.Widget):
    """One box a part and a spare one, for Django admin. The modal draws its own."""

    template_name = "agents/parts_widget.html"

    def format_value(self, value: Any) -> Any:
        return [*filter(None, value or ()), ""]

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return data.getlist(name)

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False
