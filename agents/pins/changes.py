"""MCP tools that no longer read as an agent pinned them, and accepting that."""

import json
from collections import defaultdict
from dataclasses import dataclass

from django.db import transaction

from agents.diffs import Line, text_lines
from agents.models import Agent
from primer_site.core import audit
from primer_site.core.errors import Conflict
from primer_site.core.models import User
from toolsets import catalog
from toolsets.contract import SEPARATOR, Tool
from toolsets.models import McpTool

MARKS = {"added": "+", "removed": "-", "same": " ", "gap": "@@"}


@dataclass(frozen=True)
class ToolChange:
    tool: str
    # Those that pinned the same text.
    agents: list[str]
    # Of what the server lists now.
    fingerprint: str
    lines: list[Line]

    @property
    def diff(self) -> str:
        return "\n".join(MARKS[line.kind] + line.text for line in self.lines)


def changed_tools(*, toolset: str = "", agent: str = "") -> list[ToolChange]:
    agents = Agent.objects.filter(pk=agent) if agent else Agent.objects.all()
    holders = defaultdict(list)
    for agent_id, ticked, pins in agents.values_list("id", "tools", "pins"):
        for tool_id in pins.keys() & ticked:
            if toolset in ("", tool_id.partition(SEPARATOR)[0]):
                holders[tool_id, pins[tool_id]].append(agent_id)
    listed = catalog.find_tools({tool_id for tool_id, _ in holders})
    return [
        _change(listed[tool_id], pin, agent_ids)
        for (tool_id, pin), agent_ids in sorted(holders.items())
        if tool_id in listed and listed[tool_id].fingerprint != pin
    ]


@transaction.atomic
def accept(tool_id: str, fingerprint: str, actor: User, agent: str = "") -> list[str]:
    """Move the pins to the text that the person was shown. Gives the agents whose pin moved."""
    if catalog.pin([tool_id]).get(tool_id) != fingerprint:
        raise Conflict(f"The server no longer lists {tool_id} as it was shown. Look at it again.", "changed_again")
    changes = [
        each for each in changed_tools(toolset=tool_id.partition(SEPARATOR)[0], agent=agent) if each.tool == tool_id
    ]
    if not changes:
        raise Conflict(f"No change of {tool_id} is waiting to be accepted.", "nothing_to_accept")
    for change in changes:
        for row in Agent.objects.select_for_update().filter(pk__in=change.agents):
            row.pins[tool_id] = fingerprint
            row.save(update_fields=["pins"])
            audit.record(actor, "accept", row.id_prefix, row.id, {tool_id: [None, change.diff]})
    return [agent_id for change in changes for agent_id in change.agents]


def pin_the_unpinned(toolset: str) -> None:
    """An agent may hold a tool with no pin, as when its row was loaded from a fixture."""
    listed = set(McpTool.objects.filter(toolset=toolset).values_list("id", flat=True))
    for agent_id, ticked, pins in Agent.objects.values_list("id", "tools", "pins"):
        if unpinned := listed.intersection(ticked) - pins.keys():
            for row in Agent.objects.select_for_update().filter(pk=agent_id):
                row.pins = catalog.pin(unpinned) | row.pins
                row.save(update_fields=["pins"])


def _change(listed: Tool, pin: str, agents: list[str]) -> ToolChange:
    pinned = catalog.find_tools([listed.id], {listed.id: pin}).get(listed.id, listed)
    return ToolChange(listed.id, agents, listed.fingerprint, list(text_lines(_lines(pinned), _lines(listed))))


def _lines(tool: Tool) -> list[str]:
    schema = json.dumps(tool.input_schema, indent=2, sort_keys=True, ensure_ascii=False)
    return [_visible(line) for line in f"{tool.description}\n{schema}".split("\n")]


def _visible(text: str) -> str:
    """A model reads zero-width and tag characters, so the person who accepts must see them too."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
