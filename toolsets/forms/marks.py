from typing import Any

from django import forms

from primer_site.core.forms import PLAIN, DefinitionForm
from toolsets.contract import Tool
from toolsets.forms.lines import LinesField
from toolsets.guard.marks import default_marks
from toolsets.models import ToolMark


def _yes_or_no(own: bool, yes: str, no: str) -> forms.Select:
    own_label = f"Default: {(yes if own else no).lower()}"
    select = forms.NullBooleanSelect()
    select.choices = [("unknown", own_label), ("true", yes), ("false", no)]
    return select


class MarkForm(DefinitionForm):
    targets = LinesField(
        required=False,
        widget=forms.Textarea(PLAIN | {"rows": 3, "class": "mono"}),
        help_text="The arguments that say where, to whom, or what is destroyed, one a line. With *, any call asks.",
    )

    class Meta:
        model = ToolMark
        fields = ["trusted", "acts", "targets"]
        labels = {"trusted": "Who can write what it returns", "acts": "What it does"}
        help_texts = {"trusted": "Mail, tickets, comments and web pages can be written by anyone."}

    def __init__(self, *args: Any, tool: Tool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.own = default_marks(tool)
        self.fields["trusted"].widget = _yes_or_no(self.own.trusted, "Only the team", "Anyone")
        self.fields["acts"].widget = _yes_or_no(self.own.acts, "It changes or sends something", "It only reads")
        if self.instance.targets is None:
            self.initial["targets"] = list(self.own.targets)

    def clean_targets(self) -> list[str] | None:
        """Left as they were guessed, they go on following the tool's schema."""
        targets = self.cleaned_data["targets"]
        return None if targets == list(self.own.targets) else targets
