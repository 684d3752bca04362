"""Joining keyword and meaning into one order."""

import re
from collections.abc import Sequence

import numpy as np

from toolsets.search.entries import Entry, Kind
from toolsets.search.keywords import Keywords

# Both were chosen on the tuning queries of tests/benchmarks/search_queries.yaml.
KEYWORD_WEIGHT = 0.3
LEAST_SIMILARITY = 0.15
MADE_UP_ID = re.compile(r"(agent|graph|toolset)-[0-9a-f]{8}")


def text_of(entry: Entry) -> str:
    """What is embedded."""
    name = re.sub(r"[-_.]+", " ", MADE_UP_ID.sub("", entry.id)).strip()
    return ": ".join(filter(None, [name, entry.description])) or entry.id


def similarities(vectors: np.ndarray, query: np.ndarray) -> np.ndarray:
    # `@` would hand this to BLAS, whose threads then spin on every core.
    return np.einsum("ij,j->i", vectors, query)


class Index:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.texts = [text_of(entry) for entry in entries]
        self.keywords = Keywords([f"{entry.id} {entry.description}" for entry in entries])
        self.ids = np.array([hash(entry.id.casefold()) for entry in entries], np.int64)
        self.of_kind = {kind: np.array([entry.kind == kind for entry in entries], bool) for kind in Kind.values}

    def rank(self, query: str, similar: np.ndarray | None, is_open: np.ndarray, kind: str, limit: int) -> list[Entry]:
        """The best first. With no `similar`, it goes by keyword alone."""
        scores = self.keywords.scores(query)
        is_named = self.ids == hash(query.casefold())
        is_hit = is_named | (scores > 0)
        if similar is not None:
            is_hit |= similar >= LEAST_SIMILARITY
            # Squared, since sharing all of a query's words says much, and sharing one of many is mostly chance.
            scores = np.minimum(scores, 1) ** 2
            # Some models give even unrelated texts 0.7, and keywords would drown the range that is left.
            scores = scores * KEYWORD_WEIGHT * (1 - similar.min(initial=1)) + similar
        scores[is_named] = np.inf
        is_hit &= is_open & self.of_kind.get(kind, True)
        hits = np.flatnonzero(is_hit)
        if len(hits) > limit:
            hits = np.sort(hits[np.argpartition(-scores[hits], limit)[:limit]])
        return [self.entries[position] for position in hits[np.argsort(-scores[hits], kind="stable")]]
