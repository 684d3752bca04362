from django import forms

from primer_site.core.forms import DefinitionForm
from toolsets.search.embedders import offered
from toolsets.search.models import SearchSettings


class SearchSettingsForm(DefinitionForm):
    provider = forms.ChoiceField(
        required=False,
        choices=lambda: [("", "None: use the built-in model"), *((name, name) for name in offered())],
        help_text="A provider is sent each query, and the id and description of every agent, graph and tool.",
    )

    class Meta:
        model = SearchSettings
        fields = ["provider", "model"]
