"""Form fields for an agent's lists: its tools, starters and fallbacks, and the parts of its system prompt."""

from typing import Any

from django import forms
from django.core.validators import ProhibitNullCharactersValidator

from agents.limits import MAX_FALLBACKS
from agents.providers.models import Provider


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


class StartersWidget(LinesWidget):
    """The API allows line breaks in a starter. Here they are shown as ↵, so that it stays one item."""

    def format_value(self, value: Any) -> str:
        return super().format_value([each.replace("\n", "↵") for each in value or ()])

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return [line.replace("↵", "\n") for line in super().value_from_datadict(data, files, name)]


class PartsWidget(forms.Widget):
    """One box a part and a spare one, for Django admin. The modal draws its own."""

    template_name = "agents/parts_widget.html"

    def format_value(self, value: Any) -> Any:
        return [*filter(None, value or ()), ""]

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return data.getlist(name)

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False


class SchemaField(forms.JSONField):
    def prepare_value(self, value: Any) -> str:
        return "" if value is None else super().prepare_value(value)


class FallbackSelects(forms.Widget):
    """A dropdown for each fallback, and one more. Each value is provider/model."""

    template_name = "agents/fallbacks_widget.html"
    use_fieldset = True

    def format_value(self, value: Any) -> Any:
        return [*(value or ()), "", ""][: max(len(value or ()) + 1, 2)][:MAX_FALLBACKS]

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        listed = [f"{each.id}/{model}" for each in Provider.objects.only("models") for model in each.model_names]
        return super().get_context(name, value, attrs) | {"choices": dict.fromkeys([*listed, *(value or ())])}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return [each for each in data.getlist(name) if each]

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False


class FallbacksField(forms.Field):
    widget = FallbackSelects

    def prepare_value(self, value: Any) -> list[str]:
        return [each if isinstance(each, str) else f"{each['provider']}/{each['model']}" for each in value or ()]

    def to_python(self, value: Any) -> list[dict[str, str]]:
        return [{"provider": each.partition("/")[0], "model": each.partition("/")[2]} for each in value or ()]
