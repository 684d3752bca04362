"""An MCP server as a Toolset. Its tools are its stored listing, so no page or turn has to ask the server."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from toolsets.contract import CallContext, Outcome, Tool
from toolsets.mcp import pool
from toolsets.models import McpTool


@dataclass(frozen=True)
class ServerToolset:
    id: str
    listed: tuple[Tool, ...]

    def tools(self) -> Sequence[Tool]:
        return self.listed

    async def call(self, name: str, arguments: dict[str, Any], context: CallContext) -> Outcome:
        return await pool.call(next(tool for tool in self.listed if tool.name == name), arguments, context)


def stored_toolsets(**lookups: Any) -> list[ServerToolset]:
    """With only the tools that the lookups pick, since a server may have a thousand."""
    tools = McpTool.objects.filter(**lookups).order_by("toolset_id").as_tools()
    return [ServerToolset(key, tuple(own)) for key, own in groupby(tools, lambda tool: tool.toolset)]
