"""What the cards post. The rules are those of `agents.runs.inbox.decisions`."""

from typing import Any

from django import forms

from agents.runs.inbox import decisions
from agents.runs.models import InboxItem
from primer_site.core.forms import TypedText, tool_arguments_in
from primer_site.core.models import User


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=[(name, name) for name in ("approve", "edit", "reject")])
    arguments = TypedText(required=False)
    reason = TypedText(required=False)

    def clean_arguments(self) -> dict[str, Any] | None:
        if self.cleaned_data.get("decision") != "edit":
            return None
        return tool_arguments_in(self.cleaned_data["arguments"])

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
