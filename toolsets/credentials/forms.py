from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from primer_site.core.forms import ConsoleForm, secret_input
from primer_site.core.models import User
from toolsets.credentials import connections
from toolsets.models import StoredToolset


class KeysForm(ConsoleForm, forms.Form):
    """A field for each of the toolset's `user_secrets`."""

    def __init__(self, *args: Any, toolset: StoredToolset, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.toolset = toolset
        for number, name in enumerate(toolset.user_secrets):
            hint = "Often the word Bearer, a space, and your token." if name.lower() == "authorization" else ""
            self.fields[f"key_{number}"] = forms.CharField(label=name, widget=secret_input(), help_text=hint)

    def commit(self, user: User) -> None:
        keys = {str(field.label): self.cleaned_data[key] for key, field in self.fields.items()}
        try:
            connections.connect_with_keys(self.toolset, user, **{connections.secrets_field(self.toolset): keys})
        except ValidationError as error:
            raise ValidationError(error.messages) from None
