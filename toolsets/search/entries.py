"""What can be found, and by whom."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from django.db import models

from primer_site.core import access
from primer_site.core.models import Role, User
from primer_site.core.registry import Registry
from toolsets import catalog
from toolsets.access import closed_to
from toolsets.contract import SEPARATOR

MAX_TEXT_LENGTH = 2_000


class Kind(models.TextChoices):
    AGENT = "agent"
    GRAPH = "graph"
    TOOL = "tool"


@dataclass(frozen=True)
class Entry:
    kind: str
    id: str
    description: str
    # Whoever may use the entry uses these tools through it.
    tools: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    kind: str
    # Its access rules say who finds each entry.
    model: type[models.Model]
    entries: Callable[[], Iterable[Entry]]


# Higher apps add theirs in AppConfig.ready(), and `models.follow` the models that they read.
sources: Registry[Source] = Registry()


def all_entries() -> list[Entry]:
    tools = (Entry(Kind.TOOL, tool.id, tool.description[:MAX_TEXT_LENGTH]) for tool in catalog.all_tools())
    return [*(entry for source in sources for entry in source.entries()), *tools]


def open_to(user: User, entries: Sequence[Entry]) -> list[bool]:
    """Operators can give any tool to an agent. A member may use only the tools of the agents that they may run."""
    usable = {
        source.kind: set(access.restrict(source.model, user, access.USE).values_list("pk", flat=True))
        for source in sources
    }
    if user.has_role(Role.OPERATOR):
        tools = {entry.id for entry in entries if entry.kind == Kind.TOOL}
    else:
        tools = {tool for entry in entries if entry.tools and entry.id in usable[entry.kind] for tool in entry.tools}
    closed = tuple(toolset_id + SEPARATOR for toolset_id in closed_to(user))
    usable[Kind.TOOL] = {tool for tool in tools if not tool.startswith(closed)} if closed else tools
    return [entry.id in usable[entry.kind] for entry in entries]
