from django import template

from agents.budgets.ledger import Total
from agents.budgets.prices import dollars

register = template.Library()
register.filter(dollars)


@register.filter
def cost_of(total: Total) -> str:
    if not total.unpriced_calls:
        return dollars(total.known_cost)
    return f"{dollars(total.known_cost)} + unknown" if total.known_cost else "unknown"
