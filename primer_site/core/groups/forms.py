from typing import Any

from django import forms

from primer_site.core.forms import DefinitionForm
from primer_site.core.groups.models import Group
from primer_site.core.models import User


class GroupForm(DefinitionForm):
    members = forms.MultipleChoiceField(
        required=False,
        choices=lambda: User.objects.values_list("username", "username"),
        widget=forms.CheckboxSelectMultiple({"class": "choices-inline"}),
    )

    class Meta:
        model = Group
        fields = ["id", "description", "members", "sso_value"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["members"] = self.instance.members

    def commit(self, actor: User) -> Group:
        self.instance.members = self.cleaned_data["members"]
        return super().commit(actor)
