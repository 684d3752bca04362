from typing import Any

from django import forms

from agents.budgets import limits
from agents.budgets.models import LEAST_MONEY, Budget, Price
from primer_site.core.forms import ConsoleForm, DefinitionForm


class BudgetForm(DefinitionForm):
    class Meta:
        model = Budget
        fields = [
            "id",
            "description",
            "scope",
            "period",
            "max_tokens",
            "max_cost",
            "agent",
            "user",
            "group",
            "end_user",
        ]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        fields["agent"].empty_label, fields["user"].empty_label = "Every agent", "Every user"
        fields["group"].empty_label = "Every group, and people in none"
        fields["period"].choices = [("", "None"), *fields["period"].choices[1:]]


class PriceForm(DefinitionForm):
    class Meta:
        model = Price
        fields = ["provider", "model", "input", "output", "cached_input", "cache_write"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        fields["provider"].empty_label = "Choose a provider"


class MoreForm(ConsoleForm, forms.Form):
    """What an operator adds to a budget that is spent."""

    tokens = forms.IntegerField(required=False, min_value=1, max_value=limits.MAX_TOKENS)
    cost = forms.DecimalField(
        required=False, min_value=LEAST_MONEY, max_digits=limits.MONEY_DIGITS, decimal_places=limits.MONEY_PLACES
    )

    def amounts(self) -> dict[str, float]:
        given = {name: amount for name, amount in self.cleaned_data.items() if amount is not None}
        return {name: float(amount) if name == "cost" else amount for name, amount in given.items()}
