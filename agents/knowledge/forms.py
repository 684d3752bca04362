from typing import Any

from django import forms

from agents.knowledge.models import FOR_ADMINS, SETTINGS, Collection
from primer_site.core.forms import PLAIN, DefinitionForm

TRUST = [("unknown", "Yes, unless it has a source"), ("true", "Yes"), ("false", "No")]


class CollectionForm(DefinitionForm):
    class Meta:
        model = Collection
        fields = ["id", *SETTINGS]
        widgets = {"source": forms.TextInput(PLAIN), "ref": forms.TextInput(PLAIN)}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["trusted"].widget.choices = TRUST


class OperatorsCollectionForm(CollectionForm):
    class Meta(CollectionForm.Meta):
        fields = [name for name in CollectionForm.Meta.fields if name not in FOR_ADMINS]
