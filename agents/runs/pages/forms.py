"""What the cards post. The rules are those of `agents.runs.inbox.decisions`."""

from typing import Any

from django import forms

from agents.runs.inbox import decisions
from agents.runs.models import InboxItem
from primer_site.core.api.defaults import parse_json
from primer_site.core.models import User


class TypedText(forms.CharField):
    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=[(name, name) for name in ("approve", "edit", "reject")])
    arguments = TypedText(required=False)
    reason = TypedText(required=False)

    def clean_arguments(self) -> dict[str, Any] | None:
        if self.cleaned_data.get("decision") != "edit":
            return None
        try:
            arguments = parse_json(self.cleaned_data["arguments"].removeprefix("\ufeff"))
        except ValueError as error:
            raise forms.ValidationError(f"The arguments are not usable JSON: {error}.") from None
        if not isinstance(arguments, dict):
            raise forms.ValidationError("The arguments must be a JSON object.")
        return arguments

    def settle(self, item: InboxItem, person: User) -> InboxItem:
        fields = self.cleaned_data
        return decisions.decide(item, person, fields["decision"] != "reject", fields["arguments"], fields["reason"])


class BudgetDecisionForm(DecisionForm):
    """The amounts to add come as fields. Whoever follows the decision checks them."""

    def clean_arguments(self) -> dict[str, Any]:
        return {name: self.data[name] for name in ("tokens", "cost") if self.data.get(name)}


class AnswerForm(forms.Form):
    answer = TypedText(strip=False, required=False)

    def settle(self, item: InboxItem, person: User) -> InboxItem:
        return decisions.answer(item, person, self.cleaned_data["answer"])
