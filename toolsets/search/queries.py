"""What a search is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from primer_site.core.models import TokenLimit, User
from toolsets.contract import SEPARATOR

MAX_QUERY_LENGTH = 1_000
MAX_HITS = 50


@dataclass(frozen=True)
class Query:
    text: str
    username: str
    kind: str = ""
    limit: int = MAX_HITS
    # For a limited token.
    only_agents: Sequence[str] | None = None

    def asker(self) -> User:
        limit = None if self.only_agents is None else TokenLimit("", list(self.only_agents))
        return User.objects.get(username=self.username).limited_by(limit)


@dataclass(frozen=True)
class Hit:
    kind: str
    id: str
    description: str

    @property
    def toolset(self) -> str:
        return self.id.partition(SEPARATOR)[0]


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    # Why meaning was left out, if it was: in words for anyone, and with the cause for an admin.
    note: str = ""
    problem: str = ""
