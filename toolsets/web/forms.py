from typing import Any

from django import forms

from primer_site.core.forms import PLAIN, DefinitionForm, secret_input
from toolsets.web.models import AllowedHost, SearchService


class AllowedHostForm(DefinitionForm):
    class Meta:
        model = AllowedHost
        fields = ["host", "description"]


class SearchServiceForm(DefinitionForm):
    remove_key = forms.BooleanField(required=False, label="Remove the stored key")

    class Meta:
        model = SearchService
        fields = ["kind", "url", "api_key", "remove_key"]
        widgets = {"url": forms.TextInput(PLAIN)}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        is_stored = bool(self.initial.pop("api_key", None))
        self.fields["api_key"].widget = secret_input(is_stored)
        self.fields["api_key"].show_hidden_initial = False
        self.instance.secrets_given = ["api_key"] if self.data.get("api_key", "").strip() else []
        if not is_stored:
            self.fields["remove_key"].widget = forms.HiddenInput()

    def clean_api_key(self) -> str:
        return self.cleaned_data["api_key"] or ("" if self["remove_key"].data else self.instance.api_key)
