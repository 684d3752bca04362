"""Storing what a worker saw of a server, so that no page or turn has to ask the server itself."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import datetime

from django.db import transaction

from primer_site.core.registry import Registry
from primer_site.core.text import storable
from toolsets.contract import SEPARATOR
from toolsets.models import Health, StoredTool, StoredToolset
from toolsets.servers.server import Endpoints, ListedTool, Server

MAX_PROBLEM_LENGTH = 1_000

# Called with a toolset's id, just before its stored listing is replaced and again just after.
around_new_listing: Registry[Callable[[str], None]] = Registry()


@dataclass(frozen=True)
class Observation:
    server: Server
    began: datetime
    problem: str
    stderr: list[str]
    # None keeps the last listing, so that agents keep their tools while a server is down.
    tools: list[ListedTool] | None = None
    # What an OpenAPI spec named.
    endpoints: Endpoints | None = None


@transaction.atomic
def record(seen: Observation) -> None:
    toolset = StoredToolset.lock(seen.server.toolset_id)
    if toolset is None or toolset.server != seen.server.shared:
        return
    is_stale = Health.objects.filter(toolset=toolset, checked_at__gt=seen.began).exists()
    if not is_stale:
        problem, stderr = storable([seen.problem[:MAX_PROBLEM_LENGTH], "\n".join(seen.stderr)])
        Health(toolset=toolset, checked_at=seen.began, problem=problem, stderr=stderr).save()
    if seen.endpoints:
        toolset.spec_endpoints = asdict(seen.endpoints)
        toolset.save(update_fields=["spec_endpoints"])
    if seen.tools is not None:
        _store_listing(toolset, seen.tools)


def _store_listing(toolset: StoredToolset, tools: list[ListedTool]) -> None:
    stored = set(toolset.tools.values_list("name", "fingerprint", "problem", "acts", "destroys"))
    # A server must not get a tool past the guard by changing its hints later.
    acting, destroying = {row[0] for row in stored if row[3]}, {row[0] for row in stored if row[4]}
    tools = [
        replace(tool, acts=tool.acts or tool.name in acting, destroys=tool.destroys or tool.name in destroying)
        for tool in tools
    ]
    if stored == {(tool.name, tool.fingerprint, tool.problem, tool.acts, tool.destroys) for tool in tools}:
        return
    for listener in around_new_listing:
        listener(toolset.id)
    toolset.tools.all().delete()
    StoredTool.objects.bulk_create((_row(toolset, tool) for tool in tools), batch_size=500)
    for listener in around_new_listing:
        listener(toolset.id)


def _row(toolset: StoredToolset, tool: ListedTool) -> StoredTool:
    return StoredTool(
        id=f"{toolset.id}{SEPARATOR}{tool.name}",
        toolset=toolset,
        name=tool.name,
        description=tool.description,
        schema_json=json.dumps(tool.input_schema),
        fingerprint=tool.fingerprint,
        problem=tool.problem,
        acts=tool.acts,
        destroys=tool.destroys,
        operation=tool.operation,
    )
