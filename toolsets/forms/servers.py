import shlex
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from primer_site.core.secrecy.masking import MASK
from toolsets.forms.secret_lines import SealingForm, SecretLines
from toolsets.models import KIND_FIELDS, StoredToolset


class SecretsForm(SealingForm):
    """What the console and the admin share: the environment and headers are written and never shown."""

    env = SecretLines("Environment", "=", "API_TOKEN=…")
    headers = SecretLines("Headers", ": ", "Authorization: Bearer …")
    sealed_env = forms.CharField(required=False, widget=forms.HiddenInput)
    sealed_headers = forms.CharField(required=False, widget=forms.HiddenInput)

    def clean_env(self) -> dict[str, str | None]:
        return self.kept_for_another_try("env")

    def clean_headers(self) -> dict[str, str | None]:
        return self.kept_for_another_try("headers")


class ToolsetForm(SecretsForm):
    command = forms.CharField(
        required=False,
        max_length=32_000,
        widget=forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false", "placeholder": "npx -y package"}),
        help_text="The program and its arguments, run on each worker. Put quotes round an argument with spaces. "
        "No shell reads it, so ~ and $NAME stay as typed.",
    )

    class Meta:
        model = StoredToolset
        fields = ["kind", "id", "command", "env", "url", "headers", "timeout_seconds", "trusted", "groups"]
        labels = {"timeout_seconds": "Timeout of one call, in seconds", "trusted": "Trust its results"}
        widgets = {"url": forms.TextInput({"inputmode": "url", "placeholder": "https://tools.example.com/mcp"})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["command"] = self.instance.address if self.instance.command else ""
        if self.instance.address_keys:
            hint = f"{MASK} stands for a stored key, which is kept while the rest stays the same."
            field = self.fields["command" if self.instance.command else "url"]
            field.help_text = f"{field.help_text} {hint}".strip()
        if self.instance._state.adding:
            self.fields["id"].help_text = "A short name, such as files for files__read. It cannot be changed."

    def clean(self) -> dict[str, Any]:
        # The page hides the other kind's fields, so what they still hold is not meant.
        hidden = set().union(*KIND_FIELDS.values()).difference(KIND_FIELDS.get(self.cleaned_data.get("kind", ""), ()))
        for name in self.fields.keys() & hidden:
            self.errors.pop(name, None)
            self.cleaned_data[name] = self.fields[name].clean("")
        try:
            command, *self.instance.args = shlex.split(self.cleaned_data.get("command", "").replace("\\\n", "")) or [""]
        except ValueError as error:
            raise ValidationError({"command": f"{error}."}) from None
        return self.cleaned_data | {"command": command}

    def add_error(self, field: str | None, error: Any) -> None:
        # The model reads a field that the form refused as empty, and would complain of it again.
        if field is None and hasattr(error, "error_dict"):
            problems = {"command" if name == "args" else name: each for name, each in error.error_dict.items()}
            error = ValidationError({name: each for name, each in problems.items() if name not in self.errors})
        super().add_error(field, error)
