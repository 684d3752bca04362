from typing import Any

from django import forms


class LinesField(forms.Field):
    """A list of texts, typed one a line."""

    def prepare_value(self, value: Any) -> str:
        return "\n".join(value) if isinstance(value, list) else value or ""

    def to_python(self, value: Any) -> list[str]:
        return [line.strip() for line in self.prepare_value(value).removeprefix("\ufeff").splitlines() if line.strip()]
