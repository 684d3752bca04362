"""The agent form, as both the modal and Django admin use it."""

from typing import Any

from django import forms

from agents.models import DEFAULT_TOOL_ROUNDS, SETTINGS, Agent, Effort
from agents.validation import collection_ids, skill_ids
from agents.widgets import FallbacksField, LinesWidget, PartsWidget, SchemaField, StartersWidget, TextsField
from primer_site.core.forms import DefinitionForm


class AgentForm(DefinitionForm):
    keeps_draft = True
    merged_by_item = ["tools"]

    collections = forms.MultipleChoiceField(
        required=False,
        choices=lambda: [(each, each) for each in collection_ids()],
        widget=forms.CheckboxSelectMultiple({"class": "choices-inline"}),
        help_text="It searches and cites their documents. Ticking one also ticks the two knowledge tools.",
    )

    skills = forms.MultipleChoiceField(
        required=False,
        choices=lambda: [(each, each) for each in skill_ids()],
        widget=forms.CheckboxSelectMultiple({"class": "choices-inline"}),
        help_text="It sees their descriptions, and loads one when it needs it. Scripts need workspace__exec.",
    )
    starters = TextsField(
        required=False,
        widget=StartersWidget({"rows": 2}),
        help_text="One a line. People can press one to begin a chat.",
    )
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
        widget=forms.TextInput({"placeholder": DEFAULT_TOOL_ROUNDS}),
        help_text="A turn that is still calling tools after this many rounds is ended.",
    )

    fallbacks = FallbacksField(
        label="Fallback models",
        required=False,
        help_text="Tried in this order when a model is down, limits its rate or has no credit left.",
    )
    output_schema = SchemaField(
        required=False,
        widget=forms.Textarea(
            {"rows": 2, "class": "mono", "spellcheck": "false", "placeholder": '{"type": "object", …}'}
        ),
        help_text="A JSON Schema. Every final answer is then JSON that fits it.",
    )

    class Meta:
        model = Agent
        fields = ["id", *SETTINGS]
        widgets = {
            "name": forms.TextInput({"autocomplete": "off"}),
            "description": forms.TextInput({"autofocus": True, "autocomplete": "off"}),
            "temperature": forms.TextInput({"placeholder": "Provider's default"}),
            "max_output_tokens": forms.TextInput({"placeholder": "Model's default"}),
        }
        help_texts = {
            "name": "What people see in place of the ID.",
            "description": "A short label for the agents table. Say what the agent is good for.",
            "temperature": "0.1 to 0.3 suits extraction, and 0.7 to 1 suits open-ended writing.",
            "max_output_tokens": "The most that the model may write in one turn, over all its calls.",
            "reasoning_effort": "How long a reasoning model thinks. Other models ignore it.",
            "min_role": "The lowest role that may run this agent.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["reasoning_effort"].choices = [("", "Model's default"), *Effort.choices]  # type: ignore[attr-defined]

    def clean_max_tool_rounds(self) -> int:
        rounds = self.cleaned_data["max_tool_rounds"]
        return DEFAULT_TOOL_ROUNDS if rounds is None else rounds
