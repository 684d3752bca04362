import shlex
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from primer_site.core.documents.plain_text import decode
from primer_site.core.forms import PLAIN, secret_input
from primer_site.core.secrecy.masking import MASK
from primer_site.core.text import storable
from toolsets.forms.lines import LinesField
from toolsets.forms.secret_lines import SealingForm, SecretLines
from toolsets.models import KIND_FIELDS, Credentials, StoredToolset
from toolsets.servers.kinds import OAUTH_ENDPOINTS, OAUTH_FIELDS, URL_FIELDS
from toolsets.servers.settings import MAX_SPEC_BYTES

EXAMPLES = {"url": "https://tools.example.com/mcp", "spec_url": "https://api.example.com/openapi.json"}


class SecretsForm(SealingForm):
    """What the console and the admin share: the environment and headers are written and never shown."""

    env = SecretLines("Environment", "=", "API_TOKEN=…")
    headers = SecretLines("Headers", ": ", "Authorization: Bearer …")
    sealed_env = forms.CharField(required=False, widget=forms.HiddenInput)
    sealed_headers = forms.CharField(required=False, widget=forms.HiddenInput)

    oauth_client_secret = forms.CharField(label="Client secret", required=False, widget=secret_input())
    spec = forms.CharField(
        label="Or paste it",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 3, "class": "mono", "spellcheck": "false"}),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Neither goes back to the page: one is a secret, and the other may hold megabytes.
        self.initial.update(oauth_client_secret="", spec="")
        for name in self.fields.keys() & {"credentials", "oauth_grant"}:
            self.fields[name].required = False
        if secret := self.fields.get("oauth_client_secret"):
            secret.widget = secret_input(bool(self.instance.oauth_client_secret))
        if self.instance.spec_digest and (spec := self.fields.get("spec")):
            spec.widget.attrs["placeholder"] = "Stored. Leave it blank to keep it"

    def clean_oauth_client_secret(self) -> str | None:
        if typed := self.cleaned_data["oauth_client_secret"]:
            self.instance.secrets_given = [*self.instance.secrets_given, "oauth_client_secret"]
        return typed or (self.instance.oauth_client_secret if self.data.get("oauth_client_id") else None)

    def clean_credentials(self) -> str:
        return self.cleaned_data["credentials"] or self.instance.credentials

    def clean_oauth_grant(self) -> str:
        return self.cleaned_data["oauth_grant"] or self.instance.oauth_grant

    def clean_spec(self) -> str:
        return self.cleaned_data["spec"] or ("" if self.data.get("spec_url", "").strip() else self.instance.spec)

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

    spec_file = forms.FileField(
        label="Or upload it",
        required=False,
        widget=forms.FileInput({"accept": ".json,.yaml,.yml", "hx-preserve": "true"}),
    )
    user_secrets = LinesField(
        label="What each user supplies",
        required=False,
        widget=forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false", "placeholder": "Authorization"}),
        help_text="The names of the headers or variables, one a line. With none, each user signs in by OAuth.",
    )
    oauth_scopes = LinesField(
        label="Scopes", required=False, widget=forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false"})
    )

    class Meta:
        model = StoredToolset
        fields = [
            *("kind", "id", "command", "env", "url", "spec_url", "spec", "base_url", "headers"),
            *("credentials", "user_secrets", "send_identity", *OAUTH_FIELDS, *OAUTH_ENDPOINTS),
            *("timeout_seconds", "trusted", "groups"),
        ]
        labels = {
            "timeout_seconds": "Timeout of one call, in seconds",
            "trusted": "Trust its results",
            "send_identity": "Tell it who is asking",
        }
        help_texts = {
            "spec_url": "OpenAPI 3.0 or 3.1, or Swagger 2.0, as JSON or YAML.",
            "base_url": "Where calls go, in place of the server that the spec names.",
            "send_identity": "Each call carries the user’s name, email and groups.",  # noqa: RUF001
            "oauth_client_id": "An MCP server that lets clients register themselves needs none.",
            "oauth_issuer": "The authorization server, if it is not the one that the server names.",
            **dict.fromkeys(OAUTH_ENDPOINTS, "In place of the one that the spec names."),
        }
        widgets = {
            name: forms.TextInput({"inputmode": "url", "placeholder": EXAMPLES.get(name, ""), **PLAIN})
            for name in URL_FIELDS
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["command"] = self.instance.address if self.instance.command else ""
        if self.instance.address_keys:
            hint = f"{MASK} stands for a stored key, which is kept while the rest stays the same."
            for name in ("command", *URL_FIELDS):
                if MASK in self.initial[name]:
                    self.fields[name].help_text = f"{self.fields[name].help_text} {hint}".strip()
        if self.instance._state.adding:
            self.fields["id"].help_text = "A short name, such as files for files__read. It cannot be changed."

    @property
    def has_oauth_client(self) -> bool:
        return bool(self["oauth_client_id"].value() or self.errors.keys() & {*OAUTH_FIELDS, *OAUTH_ENDPOINTS})

    def clean(self) -> dict[str, Any]:
        # The page hides the other kind's fields, so what they still hold is not meant.
        hidden = set().union(*KIND_FIELDS.values()).difference(KIND_FIELDS.get(self.cleaned_data.get("kind", ""), ()))
        for name in self.fields.keys() & hidden:
            self.errors.pop(name, None)
            self.cleaned_data[name] = self.instance._meta.get_field(name).get_default()
        if self.cleaned_data.get("credentials") != Credentials.PER_USER:
            self.cleaned_data["user_secrets"] = []
        if "spec" not in hidden and (file := self.cleaned_data.get("spec_file")):
            self.cleaned_data["spec"] = storable(decode(file.read(MAX_SPEC_BYTES * 2 + 2))[0])
        try:
            command, *self.instance.args = shlex.split(self.cleaned_data.get("command", "").replace("\\\n", "")) or [""]
        except ValueError as error:
            raise ValidationError({"command": f"{error}."}) from None
        return self.cleaned_data | {"command": command}

    def add_error(self, field: str | None, error: Any) -> None:
        # The page has one field for the command and its arguments.
        if field is None and hasattr(error, "error_dict"):
            problems = {"command" if name == "args" else name: each for name, each in error.error_dict.items()}
            error = ValidationError(problems)
        super().add_error(field, error)
