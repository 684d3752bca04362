"""The left nav: what it lists, for whom, and which entry the present page belongs to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import SimpleLazyObject

from primer_site.core.models import Role, User


@dataclass(frozen=True)
class Entry:
    section: str
    label: str
    url_name: str
    icon: str = ""  # An entry without one is indented under the entry before it.
    role: Role = Role.MEMBER


@dataclass(frozen=True)
class Link:
    entry: Entry
    url: str
    count: int | None
    is_current: bool


@dataclass(frozen=True)
class Section:
    name: str
    links: list[Link]
    is_open: bool


ENTRIES = [
    Entry("", "Home", "console:home", "home"),
    Entry("", "Search", "search:page", "search"),
    Entry("", "Inbox", "runs:inbox", "inbox"),
    Entry("", "Chats", "chats:list", "chat"),
    Entry("", "Sessions", "sessions:list", "terminal"),
    Entry("", "Workspaces", "workspaces:list"),
    Entry("", "Repositories", "workspaces:repositories"),
    Entry("", "Runs", "runs:list", "play"),
    Entry("Build", "Agents", "agents:list", "agent"),
    Entry("Build", "Collections", "knowledge:list", "book"),
    Entry("Build", "Skills", "skills:list", "file", Role.OPERATOR),
    Entry("Build", "Graphs", "graphs:list", "graph", Role.OPERATOR),
    Entry("Build", "Triggers", "triggers:list", "clock", Role.OPERATOR),
    Entry("Build", "Harnesses", "harnesses:list", "folder", Role.OPERATOR),
    Entry("Build", "Toolsets", "toolsets:list", "tool", Role.OPERATOR),
    Entry("Build", "Approvals", "toolsets:policies", role=Role.OPERATOR),
    Entry("Build", "Allowed hosts", "web:hosts", role=Role.ADMIN),
    Entry("Build", "Web search", "web:search", role=Role.ADMIN),
    Entry("Build", "Providers", "providers:list", "plug", Role.OPERATOR),
    Entry("Build", "LLM", "providers:list", role=Role.OPERATOR),
    Entry("Manage", "Call record", "record:list", "history"),
    Entry("Manage", "Usage", "console:usage", "chart"),
    Entry("Manage", "Budgets", "budgets:list", role=Role.OPERATOR),
    Entry("Manage", "Prices", "budgets:prices", role=Role.OPERATOR),
    Entry("Manage", "Bridges", "bridges:list", "send", Role.ADMIN),
    Entry("Manage", "Workers", "console:workers", "gauge", Role.ADMIN),
    Entry("Manage", "Jobs", "console:jobs", "clock", Role.ADMIN),
    Entry("Manage", "Users", "accounts:users", "users", Role.ADMIN),
    Entry("Manage", "Groups", "groups:list", "users", Role.OPERATOR),
    Entry("Manage", "Audit log", "accounts:audit", "history", Role.ADMIN),
    Entry("Manage", "Django admin", "admin:index", "database", Role.ADMIN),
    Entry("Account", "Connections", "toolsets:connections", "plug"),
    Entry("Account", "Memory", "memory:list", "history"),
    Entry("Account", "API tokens", "accounts:tokens", "key"),
    Entry("Account", "API docs", "api-docs", "book"),
    Entry("Account", "Slack account", "bridges:links", "chat"),
]
# In a nav too long for a laptop's screen, these are folded while the present page is not in them.
FOLDED = ("Manage", "Account")
MAX_UNFOLDED_ENTRIES = 18

# Higher apps fill these in AppConfig.ready().
counters: dict[str, Callable[[User], int]] = {}  # By url name: the number beside that entry.
scripts: list[str] = []  # Static paths of the modules that every signed-in page loads.


def navigation(request: HttpRequest) -> dict[str, Any]:
    # Lazy, so that a fragment without the nav pays for no counter.
    return {"nav_sections": SimpleLazyObject(lambda: _sections(_links(request))), "nav_scripts": scripts}


def _sections(links: list[Link]) -> list[Section]:
    folded = FOLDED if len(links) > MAX_UNFOLDED_ENTRIES else ()
    groups = ((name, list(group)) for name, group in groupby(links, lambda link: link.entry.section))
    return [Section(name, own, name not in folded or any(link.is_current for link in own)) for name, own in groups]


def _links(request: HttpRequest) -> list[Link]:
    user = getattr(request, "user", None)
    if not isinstance(user, User):
        return []
    urls = {entry: reverse(entry.url_name) for entry in _entries_for(user)}
    above = [
        entry for entry, url in urls.items() if request.path == url or (url != "/" and request.path.startswith(url))
    ]
    current = max(reversed(above), key=lambda entry: len(urls[entry]), default=None)
    return [Link(entry, url, _count(entry, user), entry == current) for entry, url in urls.items()]


def _entries_for(user: User) -> list[Entry]:
    own = [entry for entry in ENTRIES if user.has_role(entry.role)]
    if user.has_role(Role.OPERATOR):
        return own
    # A member builds and manages nothing, and only reads those pages.
    return [replace(entry, section="") if entry.section in ("Build", "Manage") else entry for entry in own]


def _count(entry: Entry, user: User) -> int | None:
    counter = counters.get(entry.url_name)
    return counter(user) if counter else None
