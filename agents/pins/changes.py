"""MCP tools that no longer read as an agent pinned them, and accepting that."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from django.db import transaction
from django.urls import reverse

from agents.diffs import Line, text_lines
from agents.models import Agent
from primer_site.core import audit
from primer_site.core.db import locks
from primer_site.core.errors import Conflict
from primer_site.core.models import User
from toolsets import catalog
from toolsets.access import require_use_of
from toolsets.contract import SEPARATOR, Tool
from toolsets.models import StoredTool

MARKS = {"added": "+", "removed": "-", "same": " ", "gap": "@@"}


@dataclass(frozen=True)
class ToolChange:
    tool: str
    # The agents that pinned this same text.
    agents: list[str]
    # As the server lists it now.
    listed: Tool
    pin: str

    @property
    def fingerprint(self) -> str:
        return self.listed.fingerprint

    def get_absolute_url(self) -> str:
        return diff_url(self.tool)

    @cached_property
    def lines(self) -> list[Line]:
        pinned = catalog.find_tools([self.tool], {self.tool: self.pin}).get(self.tool, self.listed)
        return list(text_lines(_lines(pinned), _lines(self.listed)))

    @property
    def diff(self) -> str:
        return "\n".join(MARKS[line.kind] + line.text for line in self.lines)


def diff_url(tool_id: str) -> str:
    return f"{reverse('toolsets:detail', args=[tool_id.partition(SEPARATOR)[0]])}#change-{tool_id}"


def changed_tools(*, toolset: str = "", agent: str = "", among: Collection[str] | None = None) -> list[ToolChange]:
    """`among` holds ids of agents."""
    among = [agent] if agent else among
    agents = Agent.objects.exclude(pins={}) if among is None else Agent.objects.filter(pk__in=among)
    holders = defaultdict(list)
    for agent_id, ticked, pins in agents.values_list("id", "tools", "pins"):
        for tool_id in pins.keys() & ticked:
            if toolset in ("", tool_id.partition(SEPARATOR)[0]):
                holders[tool_id, pins[tool_id]].append(agent_id)
    listed = catalog.find_tools({tool_id for tool_id, _ in holders})
    return [
        ToolChange(tool_id, agent_ids, listed[tool_id], pin)
        for (tool_id, pin), agent_ids in sorted(holders.items())
        if tool_id in listed and listed[tool_id].fingerprint != pin
    ]


@transaction.atomic
def accept(tool_id: str, fingerprint: str, actor: User, agent: str = "") -> list[str]:
    """Move the pins to the text that the person was shown. Gives the agents whose pin moved."""
    locks.take_definitions()
    require_use_of([tool_id], actor, "accept a change to")
    if catalog.pin([tool_id]).get(tool_id) != fingerprint:
        raise Conflict(f"The server no longer lists {tool_id} as it was shown. Look at it again.", "changed_again")
    changes = [
        each for each in changed_tools(toolset=tool_id.partition(SEPARATOR)[0], agent=agent) if each.tool == tool_id
    ]
    if not changes:
        raise Conflict(f"No change of {tool_id} is waiting to be accepted.", "nothing_to_accept")
    for change in changes:
        for row in Agent.objects.select_for_update(no_key=True).filter(pk__in=change.agents):
            row.pins[tool_id] = fingerprint
            row.save(update_fields=["pins"])
            audit.record(actor, "accept", row.id_prefix, row.id, {tool_id: [None, change.diff]})
    return [agent_id for change in changes for agent_id in change.agents]


def pin_the_unpinned(toolset: str) -> None:
    """An agent may hold a tool with no pin, as when its row was loaded from a fixture."""
    listed = set(StoredTool.objects.filter(toolset=toolset).values_list("id", flat=True))
    for agent_id, ticked, pins in Agent.objects.values_list("id", "tools", "pins"):
        if unpinned := listed.intersection(ticked) - pins.keys():
            for row in Agent.objects.select_for_update(no_key=True).filter(pk=agent_id):
                row.pins = catalog.pin(unpinned) | row.pins
                row.save(update_fields=["pins"])


def _lines(tool: Tool) -> list[str]:
    schema = json.dumps(tool.input_schema, indent=2, sort_keys=True, ensure_ascii=False)
    return [_visible(line) for line in f"{tool.description}\n{schema}".split("\n")]


def _visible(text: str) -> str:
    """A model reads zero-width and tag characters, so the person who accepts must see them too."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
