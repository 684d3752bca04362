"""What the three-tab modal adds to the agent form: the model dropdown and the list of tools to tick."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from django import forms
from django.utils.choices import CallableChoiceIterator

from agents.forms import AgentForm
from agents.models import LOAD_SKILL, Agent
from agents.providers.models import Provider
from agents.runs.models import LIVE, Run
from primer_site.core.models import User
from toolsets.catalog import all_tools, toolset_ids, toolset_problem
from toolsets.contract import SEPARATOR


@dataclass(frozen=True)
class ToolChoice:
    id: str
    name: str
    description: str
    ticked: bool
    gone: bool = False


@dataclass(frozen=True)
class ToolGroup:
    toolset: str
    unreachable: bool
    tools: list[ToolChoice]


class AgentModalForm(AgentForm):
    keep_removed_tools = forms.BooleanField(
        required=False, label="Let sessions in flight finish with the tools that I untick"
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.providers = {provider.id: provider for provider in Provider.objects.all()}
        if len(self.providers) == 1 and self.is_new:
            self.initial["provider"] = next(iter(self.providers))
        offers = {
            provider.id: {"models": provider.model_names, "temperatures": provider.temperature_range}
            for provider in self.providers.values()
        }
        provider_field = cast(forms.ModelChoiceField, self.fields["provider"])
        provider_field.empty_label = "Choose a provider"
        provider_field.widget.attrs["data-offers"] = json.dumps(offers)
        # Read when the page is drawn, since a merge may change the provider and model before that.
        self.fields["model"].widget = forms.Select(choices=CallableChoiceIterator(self._model_choices))

    def commit(self, actor: User) -> Agent:
        self.instance.keep_removed_tools = self.cleaned_data["keep_removed_tools"]
        return super().commit(actor)

    @property
    def has_sessions_in_flight(self) -> bool:
        # A run with no agent walks a graph, which may yet come to this agent.
        pinned = Run.objects.filter(
            status__in=LIVE, home__pinned_at__isnull=False, agent_name__in=[self.instance.id, ""]
        )
        return bool(self.instance.current_id) and pinned.exists()

    def _model_choices(self) -> list[tuple[str, str]]:
        provider, chosen = self.providers.get(self["provider"].value()), self["model"].value()
        if provider is None:
            return [("", "Choose a provider first")]
        choices = [(name, name) for name in provider.model_names]
        if chosen and chosen not in provider.model_names:
            choices.insert(0, (chosen, f"{chosen} (no longer listed)"))
        return choices

    @property
    def prompt_parts(self) -> list[str]:
        return [part for part in self["system_prompt"].value() or () if part] or [""]

    @cached_property
    def ticked(self) -> set[str]:
        return set(filter(None, self["tools"].value() or ()))

    @cached_property
    def tool_groups(self) -> list[ToolGroup]:
        """Every listed tool, and each ticked one that has gone, so that saving does not drop it unseen."""
        listed = all_tools()
        groups: defaultdict[str, list[ToolChoice]] = defaultdict(list)
        for tool_id in sorted(self.ticked - {tool.id for tool in listed}):
            toolset, _, name = tool_id.partition(SEPARATOR)
            groups[toolset].append(ToolChoice(tool_id, name, "", ticked=True, gone=True))
        # Skills bring their own tool.
        for tool in [each for each in listed if each.id != LOAD_SKILL or each.id in self.ticked]:
            groups[tool.toolset].append(ToolChoice(tool.id, tool.name, tool.description, tool.id in self.ticked))
        unreachable = {toolset for toolset in toolset_ids() if toolset_problem(toolset)}
        return [ToolGroup(name, name in unreachable, groups[name]) for name in sorted({*groups, *unreachable})]
