from contextlib import suppress
from itertools import zip_longest
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError

from agents.providers.endpoint import DEFAULT_STALL_SECONDS, Endpoint
from agents.providers.kinds import KINDS
from agents.providers.known_models import known_window
from agents.providers.models import Provider
from agents.providers.validation import MAX_MODELS, clean_model_name
from primer_site.core.secrets import cipher
from primer_site.core.web.numbers import read_number
from toolsets.forms.secret_lines import SealingForm, SecretLines

TYPED_KEY_KEPT_SECONDS = 3_600
# Stands in for a context window that has not been typed yet.
PROBE_WINDOW = 4_096


class KindSelect(forms.Select):
    """Each option carries what the page's script shows for that kind."""

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        if kind := KINDS.get(value):
            option["attrs"] |= {
                "data-url": kind.default_url or kind.example_url,
                "data-needs-url": not kind.default_url,
                "data-needs-key": kind.needs_key,
                "data-lists-models": kind.lists_models,
            }
        return option


class ModelRows(forms.Widget):
    template_name = "providers/model_rows.html"
    use_fieldset = True

    def format_value(self, value: Any) -> Any:
        return value or [{}]

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[dict[str, Any]]:
        rows = zip_longest(*(data.getlist(f"model_{column}") for column in ("name", "window", "vision")), fillvalue="")
        return [
            {"name": model, "context_window": window, "vision": {"yes": True, "no": False}.get(vision)}
            for model, window, vision in rows
            if (model + window).strip()
        ]

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False


class KeyForm(SealingForm):
    """The key is written and never shown, so a blank field keeps the stored one."""

    api_key = forms.CharField(
        label="API key", required=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    remove_key = forms.BooleanField(label="Remove the stored key", required=False)
    # After a failed save, what was typed comes back to the page only as ciphertext.
    sealed_key = forms.CharField(required=False, widget=forms.HiddenInput)
    headers = SecretLines("Extra headers", ": ", "X-Team: support")
    sealed_headers = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stored_key = self.instance.api_key
        self.initial.pop("api_key", None)
        self.typed_key = self.data.get("api_key", "").strip()
        if not self.typed_key:
            with suppress(InvalidToken, ValueError):
                self.typed_key = _seal().decrypt(self.data.get("sealed_key", ""), TYPED_KEY_KEPT_SECONDS).decode()
        if self.typed_key and self["remove_key"].data:
            # The save is refused, and a key that was kept for the next try would get that refused too.
            self.data["sealed_key"] = ""  # type: ignore[index]
        elif self.typed_key:
            self.instance.secrets_given += ["api_key"]
            self.data["sealed_key"] = _seal().encrypt(self.typed_key.encode()).decode()  # type: ignore[index]
            self.fields["api_key"].widget.attrs["placeholder"] = "The key that you typed is kept"
        elif self.stored_key:
            self.fields["api_key"].widget.attrs["placeholder"] = "Stored. Leave it blank to keep it"
        else:
            self.fields["remove_key"].widget = forms.HiddenInput()

    def clean_headers(self) -> dict[str, str | None]:
        return self.kept_for_another_try("headers")

    def clean_api_key(self) -> str:
        if self.typed_key and self["remove_key"].data:
            raise ValidationError("Type a new key or tick Remove, but not both.", "conflict")
        return "" if self["remove_key"].data else self.typed_key or self.stored_key


def _seal() -> Fernet:
    return cipher(f"typed key {settings.SECRET_KEY}")


class ProviderForm(KeyForm):
    models = forms.Field(required=False, widget=ModelRows)

    class Meta:
        model = Provider
        fields = ["kind", "id", "base_url", "api_key", "models", "max_concurrency", "stall_seconds"]
        fields += ["uses_cloud_identity", "protocol", "api_version", "headers", "extra_body"]
        widgets = {
            "extra_body": forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false"}),
            "kind": KindSelect,
            "base_url": forms.TextInput({"inputmode": "url", "spellcheck": "false"}),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["kind"].choices = [(kind.name, kind.label) for kind in KINDS.values()]  # type: ignore[attr-defined]
        self.fields["stall_seconds"].required = False
        self.fields["protocol"].choices = [("", "Find out"), *self.fields["protocol"].choices[1:]]  # type: ignore[attr-defined]

    def clean_stall_seconds(self) -> int:
        seconds = self.cleaned_data["stall_seconds"]
        return DEFAULT_STALL_SECONDS if seconds is None else seconds

    def clean_models(self) -> list[dict[str, Any]]:
        return [row | self._model(row) for row in (self.cleaned_data["models"] or [])[: MAX_MODELS + 1]]

    def _model(self, row: dict[str, str]) -> dict[str, Any]:
        name, typed = row["name"].strip(), str(row["context_window"]).strip()
        if not typed:
            return {"name": name, "context_window": known_window(self.cleaned_data.get("kind", ""), name)}
        try:
            return {"name": name, "context_window": int(read_number(typed, is_whole=True))}
        except ValidationError as error:
            raise ValidationError(f"The context window of {name}: {error.messages[0]}") from None


class ProbeForm(ProviderForm):
    """The same fields, read for Test connection and Fetch models. Nothing is saved, and a model is optional."""

    def endpoint(self) -> Endpoint:
        """Raises ValidationError."""
        for field, errors in self.errors.items():
            if field not in ("id", "models"):
                raise ValidationError(f"{self[field].label}: {errors[0]}" if field in self.fields else str(errors[0]))
        provider = self.instance
        names = [row["name"] for row in self["models"].data if row["name"].strip()]
        model = clean_model_name(names[0], provider.traits) if names else ""
        window = next((listed["context_window"] for listed in self.cleaned_data.get("models", ())), None)
        return provider.endpoint_for(model, window if isinstance(window, int) else PROBE_WINDOW)
