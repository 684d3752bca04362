"""A stored toolset as a Toolset. Its tools are its stored listing, so no page or turn has to ask the server."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from django.db.models import F

from toolsets.access import admits
from toolsets.contract import CallContext, Outcome, Tool
from toolsets.models import Credentials, StoredTool
from toolsets.servers import calling


@dataclass(frozen=True)
class ServerToolset:
    id: str
    listed: tuple[Tool, ...]
    groups: Sequence[str]
    is_per_user: bool

    def tools(self) -> Sequence[Tool]:
        return self.listed

    def tools_for(self, context: CallContext) -> Sequence[Tool]:
        if self.is_per_user and context.is_steered_by_others:
            return ()
        return self.listed if not self.groups or admits(self.groups, context.role, context.groups) else ()

    async def call(self, name: str, arguments: dict[str, Any], context: CallContext) -> Outcome:
        return await calling.call(next(tool for tool in self.listed if tool.name == name), arguments, context)


def stored_toolsets(**lookups: Any) -> list[ServerToolset]:
    """With only the tools that the lookups pick, since a server may have a thousand."""
    settings = {name: F(f"toolset__{name}") for name in ("safe_to_repeat", "trusted", "groups", "credentials")}
    rows: Any = StoredTool.objects.filter(problem="", **lookups).defer("operation").annotate(**settings)
    by_toolset = groupby(rows.order_by("toolset_id"), lambda row: (row.toolset_id, row.groups, row.credentials))
    return [
        ServerToolset(
            key,
            tuple(row.as_tool(row.safe_to_repeat, row.trusted) for row in own),
            groups,
            credentials == Credentials.PER_USER,
        )
        for (key, groups, credentials), own in by_toolset
    ]
