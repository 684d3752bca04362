from itertools import zip_longest
from typing import Any

from django import forms
from django.utils.functional import cached_property

from primer_site.core.fields import group_choices
from primer_site.core.forms import PLAIN, DefinitionForm
from toolsets import catalog
from toolsets.forms.lines import LinesField
from toolsets.gate.quorums import MAX_APPROVALS
from toolsets.gate.rules import MAX_RULES, RULE_FIELDS, Action, rule_problem
from toolsets.models import Policy

COUNTS = {str(count): count for count in range(1, MAX_APPROVALS + 1)}


def _rule(approver_groups: str, approvals_needed: str, **texts: str) -> dict[str, Any]:
    """The editor hides the approvers of a rule that does not ask."""
    approvers = {
        "approver_groups": approver_groups.split(),
        "approvals_needed": COUNTS.get(approvals_needed, approvals_needed),
    }
    return texts | {name: value for name, value in approvers.items() if value and texts["action"] == Action.ASK}


class RuleRows(forms.Widget):
    """Reads the rows of the editor in the order that they are on the page."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[dict[str, Any]]:
        rows = zip_longest(*(data.getlist(f"rule_{part}") for part in RULE_FIELDS), fillvalue="")
        return [_rule(**dict(zip(RULE_FIELDS, row, strict=True))) for row in rows]

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False


class PolicyForm(DefinitionForm):
    keeps_draft = True

    toolset = forms.ChoiceField()
    rules = forms.Field(required=False, widget=RuleRows)
    known_targets = LinesField(
        required=False,
        widget=forms.Textarea(PLAIN | {"rows": 2, "class": "mono", "placeholder": "*@acme.com"}),
        help_text="After an agent has read untrusted text, a call to an address that nobody named asks. These count as "
        "named. One a line, such as *@acme.com or https://wiki.acme.com/*. A lone * lets every call through.",
    )

    class Meta:
        model = Policy
        fields = [
            "toolset",
            "tool",
            "rules",
            "otherwise",
            "known_targets",
            "approvers",
            "approver_groups",
            "approvals_needed",
            "timeout_seconds",
            "id",
        ]
        labels = {"approvers": "Who may approve", "timeout_seconds": "Reject after, in seconds"}
        help_texts = {
            "tool": "The name of a tool, or * for each tool without a policy of its own.",
            "otherwise": "What happens when no rule holds.",
            "approvals_needed": "From this many different people. One rejection ends it.",
            "timeout_seconds": "Left blank, a request waits until someone decides.",
        }
        widgets = {"tool": forms.TextInput({"list": "tool-names", "autocomplete": "off", "spellcheck": "false"})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        ids = sorted({*catalog.toolset_ids(), self.instance.toolset} - {""})
        self.fields["toolset"].choices = [("", "Choose a toolset"), *zip(ids, ids, strict=True)]  # type: ignore[attr-defined]
        self.fields["otherwise"].choices = Action.choices  # type: ignore[attr-defined]

    def clean_rules(self) -> list[dict[str, Any]]:
        trimmed = (
            {part: each.strip() if isinstance(each, str) else each for part, each in row.items()}
            for row in self.cleaned_data["rules"]
        )
        return [{part: value for part, value in row.items() if value} for row in trimmed]

    def rule_rows(self) -> list[dict[str, Any]]:
        """Each rule as it was typed, with what is wrong with it."""
        rules = self["rules"].value() or []
        is_checked = self.is_bound and len(rules) <= MAX_RULES
        return [
            rule | {"problem": rule_problem(rule) if is_checked else "", "groups": _joined_groups(rule)}
            for rule in rules
        ]

    @cached_property
    def approver_choices(self) -> list[tuple[str, str]]:
        """Each group, and each set of several that a rule has been given through the API or a harness."""
        values = {*dict(group_choices()), *map(_joined_groups, self["rules"].value() or [])} - {""}
        return [(value, value.replace(" ", " or ")) for value in sorted(values)]

    def errors_of_all_rules(self) -> list[str]:
        return [] if any(row["problem"] for row in self.rule_rows()) else list(map(str, self["rules"].errors))


def _joined_groups(rule: dict[str, Any]) -> str:
    return " ".join(rule.get("approver_groups") or ())
