from typing import Any

from django import template

from toolsets.gate.quorums import ONE_OPERATOR
from toolsets.gate.rules import read_rule
from toolsets.models import Policy
from toolsets.models.policies import short_of_approvers

register = template.Library()


@register.inclusion_tag("toolsets/policies/shortages.html")
def approver_shortages(group_id: str) -> dict[str, Any]:
    return {"policies": [policy for policy in short_of_approvers() if group_id in policy.named_groups]}


@register.filter
def approvers_of(policy: Policy, rule: dict[str, Any] | None = None) -> str:
    """Of a rule, only where they are not the policy's own."""
    terms = policy.terms
    if rule:
        return "" if (quorum := terms.quorum_of(read_rule(rule))) == terms.quorum else f"needs {quorum}"
    if terms.quorum != ONE_OPERATOR:
        return str(terms.quorum)
    is_unused = (
        terms.otherwise != "ask"
        and terms.named_quorums
        and all(each.approver_groups for each in terms.rules if each.action == "ask")
    )
    return "as its rules say" if is_unused else policy.get_approvers_display()
