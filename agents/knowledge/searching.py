"""Searching collections. The caller passes only those that the user may read, and nothing else is looked at."""

import asyncio
from collections.abc import Sequence

from agents.knowledge import meaning
from agents.knowledge.models import Collection
from agents.knowledge.retrieval.loading import current_segments
from agents.knowledge.retrieval.ranking import best_passages
from primer_site.core.runtime.event_loop import db
from toolsets.search.vectors import QUERY_SECONDS


async def find(
    collection_ids: Sequence[str], query: str, limit: int, by_meaning: bool = True
) -> tuple[list[tuple[int, float]], bool]:
    """The best passages' ids and scores, and whether meaning counted."""
    embedder = await meaning.ready_embedder(QUERY_SECONDS) if by_meaning else None
    vectors = await meaning.vectors_of(embedder, [query], QUERY_SECONDS) if embedder else None
    searched = []
    for collection_id, revision in await db(
        list, Collection.objects.filter(id__in=collection_ids).values_list("id", "revision")
    ):
        searched += await current_segments(collection_id, revision, embedder.name if embedder else "")
    best = await asyncio.to_thread(best_passages, searched, query, None if vectors is None else vectors[0], limit)
    return best, vectors is not None
