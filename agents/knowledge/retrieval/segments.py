"""Some passages' terms and vectors, as arrays. A segment never changes: new documents get a new one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agents.knowledge.retrieval.terms import STORED

MAX_PASSAGES = 60_000


class Row(NamedTuple):
    id: int
    edition: int
    terms: bytes | memoryview
    # Empty if the chosen model has not embedded it.
    vector: bytes | memoryview


def as_stored(vector: np.ndarray) -> bytes:
    """One byte a number, scaled to its largest."""
    return np.round(vector * (127 / np.abs(vector).max())).astype(np.int8).tobytes()


class Segment:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.ids = np.array([row.id for row in rows])
        self.editions = np.array([row.edition for row in rows])
        self._index_terms(rows)
        self._index_vectors(rows)

    def _index_terms(self, rows: Sequence[Row]) -> None:
        stored = np.frombuffer(b"".join(row.terms for row in rows), STORED)
        places = np.repeat(np.arange(len(rows)), [len(row.terms) // STORED.itemsize for row in rows])
        self.lengths = np.bincount(places, stored["count"], len(rows)).astype(np.float32)
        # Sorted as one number: the term, then the passage's place, then the count.
        entries = stored["term"].astype(np.uint64) << 32 | (places << 8 | stored["count"]).astype(np.uint64)
        entries.sort()
        self.terms, starts = np.unique((entries >> 32).astype(np.uint32), return_index=True)
        self.starts, self.postings = np.append(starts, len(entries)), entries.astype(np.uint32)

    def _index_vectors(self, rows: Sequence[Row]) -> None:
        width = max(len(row.vector) for row in rows)
        self.has_vector = np.array([0 < len(row.vector) == width for row in rows])
        joined = b"".join(row.vector if len(row.vector) == width else bytes(width) for row in rows)
        self.vectors = np.frombuffer(joined, np.int8).reshape(len(rows), width)
        # Some models' vectors all point much the same way, so signs are taken around their mean.
        self.centre = self.vectors.sum(axis=0) / max(self.has_vector.sum(), 1)
        self.signs = np.ascontiguousarray(self._signs_of(self.vectors).T)

    def _signs_of(self, vectors: np.ndarray) -> np.ndarray:
        bits = np.packbits(vectors > self.centre, axis=1)
        return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64)

    def holding(self, term: int) -> tuple[np.ndarray, np.ndarray]:
        """The places of the passages that hold it, and how often each does."""
        at = int(np.searchsorted(self.terms, np.uint32(term)))
        is_there = at < len(self.terms) and self.terms[at] == term
        postings = self.postings[self.starts[at] : self.starts[at + 1]] if is_there else self.postings[:0]
        return postings >> 8, (postings & 255).astype(np.float32)

    def closeness(self, query: np.ndarray) -> np.ndarray:
        """A quick estimate for every passage: how many signs agree. It is 0 for one with no vector."""
        agreeing = np.zeros(len(self.ids), np.int32)
        if len(query) == self.vectors.shape[1]:
            (words,) = self._signs_of(np.frombuffer(as_stored(query), np.int8)[None])
            for column, word in zip(self.signs, words, strict=True):
                agreeing += np.bitwise_count(column ^ ~word)
        return agreeing * self.has_vector

    def similarities(self, places: np.ndarray, query: np.ndarray) -> np.ndarray:
        """Cosines, and NaN for a passage with no vector."""
        if len(query) != self.vectors.shape[1]:
            return np.full(len(places), np.nan)
        vectors = self.vectors[places].astype(np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        return np.einsum("ij,j->i", vectors, query) / np.where(lengths, lengths, np.nan)
