"""The agent form, as both the modal and Django admin use it."""

import re
from functools import cached_property
from typing import Any, cast

from django import forms
from django.http import QueryDict

from agents.merging import merge
from agents.models import DEFAULT_TOOL_ROUNDS, SETTINGS, Agent, AgentVersion, Settings, label_of
from agents.widgets import LinesWidget, PartsWidget, TextsField
from primer_site.core.forms import DefinitionForm


def as_typed(text: str, line_break: str = "\n") -> str:
    """A stored text as it comes back from a browser when nobody touched it."""
    return re.sub(r"\r\n?|\n", line_break, text)


class AgentForm(DefinitionForm):
    # The AgentVersion that the form was filled from.
    based_on = forms.IntegerField(required=False, widget=forms.HiddenInput)
    tools = TextsField(required=False, widget=LinesWidget, help_text="One scoped id a line.")
    system_prompt = TextsField(
        required=False,
        widget=PartsWidget,
        help_text="Sent word for word before every turn, with a blank line between parts. Nothing is filled in. "
        "Keep it to role, format and constraints, and send what changes as input.",
    )
    compaction_prompt = forms.CharField(
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="What a summary must keep when a conversation outgrows the model's window. Blank uses primer's own.",
    )
    max_tool_rounds = forms.IntegerField(
        required=False,
        widget=forms.TextInput({"inputmode": "numeric", "placeholder": DEFAULT_TOOL_ROUNDS}),
        help_text="A turn that is still calling tools after this many rounds is ended.",
    )

    class Meta:
        model = Agent
        fields = ["id", *SETTINGS]
        # A number input would send a typing mistake as a blank, which here means "no limit".
        widgets = {
            "description": forms.TextInput({"autofocus": True, "autocomplete": "off"}),
            "temperature": forms.TextInput({"inputmode": "decimal", "placeholder": "Provider's default"}),
            "max_output_tokens": forms.TextInput({"inputmode": "numeric", "placeholder": "Model's default"}),
        }
        help_texts = {
            "description": "A short label for the agents table. Say what the agent is good for.",
            "temperature": "0.1 to 0.3 suits extraction, and 0.7 to 1 suits open-ended writing.",
            "max_output_tokens": "The most that the model may write in one turn, over all its calls.",
            "min_role": "The lowest role that may run this agent.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["based_on"] = self.instance.current_id

    @cached_property
    def base(self) -> Settings:
        """The agent as it was when the form was opened."""
        based_on = self.cleaned_data.get("based_on") or 0
        return AgentVersion.objects.filter(agent_name=self.instance.id, pk=based_on).first() or self.instance

    def clean(self) -> dict[str, Any]:
        super().clean()
        if "max_tool_rounds" in self.cleaned_data and self.cleaned_data["max_tool_rounds"] is None:
            self.cleaned_data["max_tool_rounds"] = DEFAULT_TOOL_ROUNDS
        self._keep_untouched_values()
        current = self.instance.current
        if current and self.cleaned_data.get("based_on") not in (None, current.pk):
            self._offer_merge(current)
        return self.cleaned_data

    def _keep_untouched_values(self) -> None:
        """A browser changes line breaks and the order of ticks. That is no edit."""
        typed, base = self.cleaned_data, self.base
        if typed.get("description") == as_typed(base.description, "").strip():
            typed["description"] = base.description
        if typed.get("compaction_prompt") == as_typed(base.compaction_prompt):
            typed["compaction_prompt"] = base.compaction_prompt
        if typed.get("system_prompt") == [as_typed(part) for part in base.system_prompt if part]:
            typed["system_prompt"] = base.system_prompt
        if "tools" in typed:
            ticked = set(typed["tools"])
            typed["tools"] = list(dict.fromkeys([tool for tool in base.tools if tool in ticked] + typed["tools"]))

    def _offer_merge(self, current: AgentVersion) -> None:
        """Refuse this save, and refill the form so that the next one keeps both edits."""
        typed = {name: getattr(value, "pk", value) for name, value in self.cleaned_data.items()}
        merged = merge(self.base, current, typed)
        for name, value in (merged.values | {"based_on": current.pk}).items():
            texts = value if isinstance(value, list) else ["" if value is None else str(value)]
            cast(QueryDict, self.data).setlist(name, texts)
        notice = (
            f"Not saved yet: {current.created_by or 'primer'} saved version {current.number} while you were editing."
        )
        if merged.values:
            notice += f" Their changes to {_labels(merged.values)} are now filled in beside yours."
        if merged.clashes:
            notice += f" You both changed {_labels(merged.clashes)}, where yours would replace theirs."
        self.add_error(None, f"{notice} Check the form, then save again.")


def _labels(names: Any) -> str:
    return ", ".join(map(label_of, names))
