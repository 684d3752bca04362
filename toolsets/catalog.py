"""Every tool that there is: those in code, and the stored listings of MCP servers."""

from collections.abc import Iterable
from typing import Any

from toolsets import registry, schemas
from toolsets.contract import SEPARATOR, Tool
from toolsets.models import McpTool, McpToolset


def find_tools(ids: Iterable[str]) -> dict[str, Tool]:
    """The tools that exist among these ids, in the order given."""
    ids = list(ids)
    tools = {found[1].id: found[1] for found in map(registry.find, ids) if found}
    in_code = registry.ids()
    if stored := [tool_id for tool_id in ids if tool_id.partition(SEPARATOR)[0] not in in_code]:
        tools |= {tool.id: tool for tool in McpTool.objects.filter(pk__in=stored).as_tools()}
    return {tool_id: tools[tool_id] for tool_id in ids if tool_id in tools}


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


def argument_problem(tool: Tool, arguments: Any) -> str:
    """How the arguments miss the tool's schema, or ""."""
    if not isinstance(arguments, dict):
        return "The arguments must be a JSON object."
    return schemas.mismatch(tool.input_schema, arguments)
