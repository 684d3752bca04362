"""An MCP server as a Toolset. Its tools are its stored listing, so no page or turn has to ask the server."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from django.db.models import F

from toolsets.access import admits
from toolsets.contract import CallContext, Outcome, Tool
from toolsets.mcp import pool
from toolsets.models import StoredTool


@dataclass(frozen=True)
class ServerToolset:
    id: str
    listed: tuple[Tool, ...]
    groups: Sequence[str]

    def tools(self) -> Sequence[Tool]:
        return self.listed

    def tools_for(self, context: CallContext) -> Sequence[Tool]:
        return self.listed if not self.groups or admits(self.groups, context.role, context.groups) else ()

    async def call(self, name: str, arguments: dict[str, Any], context: CallContext) -> Outcome:
        return await pool.call(next(tool for tool in self.listed if tool.name == name), arguments, context)


def stored_toolsets(**lookups: Any) -> list[ServerToolset]:
    """With only the tools that the lookups pick, since a server may have a thousand."""
    settings = {name: F(f"toolset__{name}") for name in ("safe_to_repeat", "trusted", "groups")}
    rows: Any = StoredTool.objects.filter(problem="", **lookups).annotate(**settings).order_by("toolset_id")
    return [
        ServerToolset(key, tuple(row.as_tool(row.safe_to_repeat, row.trusted) for row in own), groups)
        for (key, groups), own in groupby(rows, lambda row: (row.toolset_id, row.groups))
    ]
