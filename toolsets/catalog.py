"""Every tool that there is, whether its toolset is code or a row."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, cast

from primer_site.core.runtime.failure_isolation import tell_each
from toolsets import registry
from toolsets.contract import SEPARATOR, CallContext, PerCallerToolset, Tool, Toolset
from toolsets.models import PinnedText, StoredTool, StoredToolset
from toolsets.servers.toolset import stored_toolsets


class Listing(dict[str, Tool]):
    """Tools by id."""

    def __init__(self, tools: Mapping[str, Tool], toolsets: Mapping[str, Toolset], withheld: set[str]) -> None:
        super().__init__(tools)
        # By a tool's id: the toolset that listed it, and makes its calls.
        self.toolsets = toolsets
        # The ids of tools that exist, and that this caller does not get.
        self.withheld = withheld


def find_tools(ids: Iterable[str], pins: Mapping[str, str] | None = None, caller: CallContext | None = None) -> Listing:
    """The tools among these ids that exist for the caller, in the order given. Those in `pins` read as pinned."""
    wanted, tools, toolsets = dict.fromkeys(ids), dict[str, Tool](), {}
    existing = set[str]()
    for toolset in _toolsets_of(wanted):
        for tool in toolset.tools():
            existing.add(tool.id)
            tools.pop(tool.id, None)
        for tool in _listed_by(toolset, caller):
            if tool.id in wanted:
                tools[tool.id], toolsets[tool.id] = tool, toolset
    if pins:
        changed = [tool for tool in tools.values() if pins.get(tool.id, tool.fingerprint) != tool.fingerprint]
        tools |= _as_pinned(changed, pins)
    return Listing(
        {tool_id: tools[tool_id] for tool_id in wanted if tool_id in tools},
        toolsets,
        existing.intersection(wanted) - tools.keys(),
    )


def _toolsets_of(tool_ids: Iterable[str]) -> list[Toolset]:
    owners = {tool_id: tool_id.partition(SEPARATOR)[0] for tool_id in tool_ids}
    toolsets = [toolset for toolset_id in set(owners.values()) for toolset in registry.in_code.under(toolset_id)]
    stored = [tool_id for tool_id, toolset_id in owners.items() if not registry.hides_stored(toolset_id)]
    return [*toolsets, *stored_toolsets(pk__in=stored)] if stored else toolsets


def _listed_by(toolset: Toolset, caller: CallContext | None) -> Sequence[Tool]:
    if not (caller and hasattr(toolset, "tools_for")):
        return toolset.tools()
    # One that fails is logged and offers nothing, and the turn goes on.
    listed: list[Tool] = []
    tell_each([lambda: listed.extend(list(cast(PerCallerToolset, toolset).tools_for(caller)))])
    return listed


def pin(ids: Iterable[str]) -> dict[str, str]:
    """Keep what the tools that have a fingerprint say of themselves now, and give the fingerprint of each."""
    listed = [tool for tool in find_tools(ids).values() if tool.fingerprint]
    texts = (PinnedText(tool.fingerprint, tool.description, json.dumps(tool.input_schema)) for tool in listed)
    PinnedText.objects.bulk_create(texts, ignore_conflicts=True)
    return {tool.id: tool.fingerprint for tool in listed}


def _as_pinned(changed: list[Tool], pins: Mapping[str, str]) -> dict[str, Tool]:
    if not changed:
        return {}
    texts = PinnedText.objects.in_bulk([pins[tool.id] for tool in changed])
    return {
        tool.id: replace(
            tool, description=text.description, input_schema=json.loads(text.schema_json), has_changed=True
        )
        for tool in changed
        for text in [texts[pins[tool.id]]]
    }


class ToolSummary(NamedTuple):
    """For lists. The schemas of a large API take far longer to load than its names."""

    toolset: str
    name: str
    id: str
    description: str


def all_tools(*, toolset: str = "", search: str = "") -> list[ToolSummary]:
    """Sorted by toolset and name. Each word of `search` must be in a tool's id or description."""
    in_code = (
        (tool.toolset, tool.name, tool.id, tool.description) for each in registry.in_code for tool in each.tools()
    )
    rows = StoredTool.objects.filter(problem="", **({"toolset": toolset} if toolset else {}))
    stored = (row for row in rows.values_list(*ToolSummary._fields) if not registry.hides_stored(row[0]))
    tools = {tool.id: tool for tool in map(ToolSummary._make, chain(in_code, stored))}.values()
    return sorted(
        tool for tool in tools if toolset in ("", tool.toolset) and matches(search, tool.id, tool.description)
    )


def in_full(summaries: Iterable[ToolSummary]) -> list[Tool]:
    return list(find_tools(each.id for each in summaries).values())


def matches(search: str, *texts: str) -> bool:
    text = " ".join(texts).casefold()
    return all(word in text for word in search.casefold().split())


def toolset_ids() -> list[str]:
    return sorted(registry.ids().union(StoredToolset.objects.values_list("pk", flat=True)))


def toolset_problem(toolset_id: str) -> str:
    """Why the toolset's tools cannot be called, as last seen, or ""."""
    if registry.hides_stored(toolset_id):
        return ""
    toolset = StoredToolset.objects.select_related("health").filter(pk=toolset_id).first()
    if toolset is None and toolset_id not in registry.ids():
        return f"There is no toolset {toolset_id}."
    return toolset.problem if toolset else ""
