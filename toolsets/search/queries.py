"""What a search is asked, and what it answers."""

from dataclasses import dataclass

from toolsets.contract import SEPARATOR

MAX_QUERY_LENGTH = 1_000
MAX_HITS = 50


@dataclass(frozen=True)
class Query:
    text: str
    role: str
    kind: str = ""
    limit: int = MAX_HITS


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
