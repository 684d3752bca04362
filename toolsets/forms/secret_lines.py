"""Secrets typed one a line, as NAME=value or Name: value. No value is ever sent back to a page."""

import json
from collections.abc import Iterator
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError

from primer_site.core.forms import DefinitionForm
from primer_site.core.secrecy.masking import MASK
from primer_site.core.secrets import cipher

SEALED_FOR_SECONDS = 3_600


class SecretLines(forms.CharField):
    """Cleans to names and values. A masked value is None, which the model reads as "keep the stored one"."""

    def __init__(self, label: str, separator: str, example: str) -> None:
        widget = forms.Textarea({"rows": 3, "class": "mono", "spellcheck": "false", "placeholder": example})
        help_text = f"One a line. Values are encrypted and never shown again: leave {MASK} in place to keep one."
        super().__init__(label=label, required=False, widget=widget, help_text=help_text)
        self.separator = separator

    def clean(self, value: str | None) -> dict[str, str | None]:
        entries: dict[str, str | None] = {}
        for number, name, secret in self._read(super().clean(value)):
            if secret is None:
                raise ValidationError(f"Line {number} needs a name, then “{self.separator.strip()}”, then a value.")
            if name in entries:
                raise ValidationError(f"Line {number} gives {name} a second time.")
            if MASK[0] in secret and secret != MASK:
                raise ValidationError(f"Line {number}: replace all of {MASK} with the new value.")
            entries[name] = None if secret == MASK else secret
        return entries

    def masked(self, entries: dict[str, str | None]) -> str:
        return "\n".join(f"{name}{self.separator}{MASK}" for name in entries)

    def _read(self, text: str) -> Iterator[tuple[int, str, str | None]]:
        """Lines pasted from a .env file may have comments, `export` and quotes."""
        for number, line in enumerate(map(str.strip, text.removeprefix("\ufeff").split("\n")), 1):
            if line and not line.startswith("#"):
                name, found, secret = map(str.strip, line.removeprefix("export ").partition(self.separator.strip()))
                is_quoted = len(secret) > 1 and secret[0] == secret[-1] in "\"'"
                yield number, name, (secret[1:-1] if is_quoted else secret) if found else None


class SealingForm(DefinitionForm):
    """Each of its SecretLines has a hidden field `sealed_NAME`, which keeps what was typed for another try."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.lines = {name: field for name, field in self.fields.items() if isinstance(field, SecretLines)}
        self.instance.secrets_given = list(self.lines)
        for name, field in self.lines.items():
            self.initial[name] = field.masked(getattr(self.instance, name) or {})

    def kept_for_another_try(self, field: str) -> dict[str, str | None]:
        """Should the save fail, the page gets masks to show and the values sealed."""
        data: Any = self.data
        sealed, data[f"sealed_{field}"] = data.get(f"sealed_{field}", ""), ""
        earlier = unseal(sealed)
        entries = {name: earlier.get(name) if new is None else new for name, new in self.cleaned_data[field].items()}
        data[field] = self.lines[field].masked(entries)
        data[f"sealed_{field}"] = seal(entries) if any(entries.values()) else ""
        return entries


def seal(entries: dict[str, str | None]) -> str:
    """What was typed, as ciphertext that a page can hold until the next try."""
    return _cipher().encrypt(json.dumps(entries).encode()).decode()


def unseal(sealed: str) -> dict[str, str | None]:
    try:
        return json.loads(_cipher().decrypt(sealed, SEALED_FOR_SECONDS))
    except (InvalidToken, ValueError):
        if sealed:
            raise ValidationError("The values that you typed have expired. Type them again.") from None
        return {}


def _cipher() -> Fernet:
    return cipher(f"typed lines {settings.SECRET_KEY}")
