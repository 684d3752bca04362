"""This process's index. Each search first checks whether anything has changed, so it never lags behind an edit."""

import asyncio
import time
from functools import lru_cache

import numpy as np
from django.conf import settings

from primer_site.core.runtime.event_loop import db
from toolsets.search.builtin import BuiltinEmbedder
from toolsets.search.embedders import Embedder, offered
from toolsets.search.entries import all_entries, open_to
from toolsets.search.models import SearchSettings, revision
from toolsets.search.queries import Found, Hit, Query
from toolsets.search.ranking import Index
from toolsets.search.vectors import TextVectors

# In case a process died between a commit and noting the change.
READ_AGAIN_SECONDS = 60
KEYWORD_ONLY = "These matches are by keyword only, because"


# Collections use the same one, so that the model is in memory once.
_builtin = lru_cache(1)(BuiltinEmbedder)


def chosen_embedder() -> Embedder | None:
    chosen = SearchSettings.current()
    if chosen.provider:
        return offered(chosen.model).get(chosen.provider)
    return _builtin(settings.PRIMER_SEARCH_MODEL) if settings.PRIMER_SEARCH_MODEL else None


class Finder:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.revision, self.read_at = "", 0.0
        self.index = Index([])
        self.embedder: Embedder | None = None
        self.vectors: TextVectors | None = None

    async def find(self, query: Query, patience: float) -> Found:
        """On a worker. It waits for a model that is getting ready until `patience` seconds after that began."""
        index = await self.current_index()
        vectors = self.vectors_of(index)
        if vectors is None:
            return Found(await _hits(index, query), f"{KEYWORD_ONLY} no embedding model is set.")
        similar = await vectors.compare(query.text, patience)
        if similar is not None:
            return Found(await _hits(index, query, similar))
        if vectors.problem:
            return Found(await _hits(index, query), f"{KEYWORD_ONLY} the embedding model failed.", vectors.problem)
        progress = f"{min(len(vectors.known), len(index.texts)):,} of {len(index.texts):,} entries are indexed"
        return Found(await _hits(index, query), f"{KEYWORD_ONLY} the embedding model is not ready yet: {progress}.")

    async def find_without_worker(self, query: Query) -> Found:
        return Found(await _hits(await self.current_index(), query), f"{KEYWORD_ONLY} no worker answered.")

    async def current_index(self) -> Index:
        newest = await db(revision)
        async with self.lock:
            if newest != self.revision or time.monotonic() - self.read_at > READ_AGAIN_SECONDS:
                entries, embedder = await db(lambda: (all_entries(), chosen_embedder()))
                if entries != self.index.entries:
                    self.index = await asyncio.to_thread(Index, entries)
                self.embedder, self.revision, self.read_at = embedder, newest, time.monotonic()
            return self.index

    def vectors_of(self, index: Index) -> TextVectors | None:
        kept = self.vectors
        if self.embedder is None:
            return None
        if not kept or kept.embedder != self.embedder or kept.texts is not index.texts or kept.is_due_another_try:
            self.vectors = TextVectors(self.embedder, index.texts, kept)
        return self.vectors


async def _hits(index: Index, query: Query, similar: np.ndarray | None = None) -> list[Hit]:
    is_open = await db(lambda: np.array(open_to(query.asker(), index.entries), bool))
    entries = index.rank(query.text, similar, is_open, query.kind, query.limit)
    return [Hit(str(entry.kind), entry.id, entry.description) for entry in entries]


finder = Finder()
