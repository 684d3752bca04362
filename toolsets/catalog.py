"""Every tool that there is: those in code, and the stored listings of MCP servers."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

from toolsets import registry
from toolsets.contract import SEPARATOR, Tool
from toolsets.models import McpTool, McpToolset, PinnedText


def find_tools(ids: Iterable[str], pins: Mapping[str, str] | None = None) -> dict[str, Tool]:
    """The tools that exist among these ids, in the order given. Those in `pins` read as they were pinned."""
    ids = list(ids)
    tools = {found[1].id: found[1] for found in map(registry.find, ids) if found}
    in_code = registry.ids()
    if stored := [tool_id for tool_id in ids if tool_id.partition(SEPARATOR)[0] not in in_code]:
        tools |= {tool.id: tool for tool in McpTool.objects.filter(pk__in=stored).as_tools()}
    if pins:
        tools |= _as_pinned(
            [tool for tool in tools.values() if pins.get(tool.id, tool.fingerprint) != tool.fingerprint], pins
        )
    return {tool_id: tools[tool_id] for tool_id in ids if tool_id in tools}


def pin(ids: Iterable[str]) -> dict[str, str]:
    """Keep what the MCP tools among these say of themselves now, and give the fingerprint of each."""
    listed = list(McpTool.objects.filter(pk__in=list(ids), problem=""))
    texts = (PinnedText(tool.fingerprint, tool.description, tool.schema_json) for tool in listed)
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


def all_tools(*, toolset: str = "", search: str = "") -> list[Tool]:
    """Sorted by toolset and name. Each word of `search` must be in a tool's id or description."""
    rows = McpTool.objects.exclude(toolset__in=registry.ids())
    tools = registry.tools() + (rows.filter(toolset=toolset) if toolset else rows).as_tools()
    found = (tool for tool in tools if toolset in ("", tool.toolset) and matches(search, tool.id, tool.description))
    return sorted(found, key=lambda tool: (tool.toolset, tool.name))


def matches(search: str, *texts: str) -> bool:
    text = " ".join(texts).casefold()
    return all(word in text for word in search.casefold().split())


def toolset_ids() -> list[str]:
    return sorted(registry.ids().union(McpToolset.objects.values_list("pk", flat=True)))


def toolset_problem(toolset_id: str) -> str:
    """Why the toolset's tools cannot be called, as last seen, or ""."""
    if toolset_id in registry.ids():
        return ""
    toolset = McpToolset.objects.select_related("health").filter(pk=toolset_id).first()
    return toolset.problem if toolset else f"There is no toolset {toolset_id}."
