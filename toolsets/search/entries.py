"""What can be found, and by whom."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from django.db import models

from primer_site.core.models import Role
from primer_site.core.registry import Registry
from toolsets import catalog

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
    min_role: str
    # Whoever may use the entry uses these tools through it.
    tools: tuple[str, ...] = ()


# Higher apps add theirs in AppConfig.ready(), and `models.follow` the models that they read.
sources: Registry[Callable[[], Iterable[Entry]]] = Registry()


def all_entries() -> list[Entry]:
    """Operators can give any tool to an agent. A member may use only the tools of the agents that they may run."""
    entries = [entry for source in sources for entry in source()]
    for_members = {tool for entry in entries if entry.min_role == Role.MEMBER for tool in entry.tools}
    for tool in catalog.all_tools():
        role = Role.MEMBER if tool.id in for_members else Role.OPERATOR
        entries.append(Entry(Kind.TOOL, tool.id, tool.description[:MAX_TEXT_LENGTH], role))
    return entries
