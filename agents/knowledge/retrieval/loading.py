"""A collection's index in this process's memory. The rows are the index, and each search first catches up with them."""

import asyncio
import time
from uuid import UUID

import numpy as np

from agents.knowledge.models import Edition, Passage
from agents.knowledge.retrieval.ranking import Searched
from agents.knowledge.retrieval.segments import MAX_PASSAGES, Row, Segment
from primer_site.core.runtime.event_loop import db

EDITIONS_AT_ONCE, PASSAGES_AT_ONCE = 500, 2_000
MAX_SMALL_SEGMENTS = 6
UNUSED_SECONDS = 3_600

_indexes: dict[str, "_Index"] = {}


async def current_segments(collection_id: str, revision: UUID, model: str) -> list[Searched]:
    """Only the vectors of that model are read."""
    now = time.monotonic()
    for unused in [key for key, index in _indexes.items() if now - index.used_at > UNUSED_SECONDS]:
        del _indexes[unused]
    if (index := _indexes.get(collection_id)) is None or (model and index.model != model):
        index = _indexes[collection_id] = _Index(collection_id, model)
    index.used_at = now
    async with index.lock:
        if index.revision != revision:
            await index.catch_up()
            index.revision = revision
        return index.searched


class _Index:
    def __init__(self, collection_id: str, model: str) -> None:
        self.collection_id, self.model = collection_id, model
        self.lock, self.used_at = asyncio.Lock(), 0.0
        self.revision: UUID | None = None
        self.searched: list[Searched] = []
        # Whether each loaded edition came with its vectors.
        self.loaded: dict[int, bool] = {}

    async def catch_up(self) -> None:
        live = Edition.objects.filter(document__collection=self.collection_id, is_live=True)
        rows = await db(list, live.values_list("id", "embedded_with"))
        wanted = {edition: bool(model) and model == self.model for edition, model in rows}
        good = [edition for edition, has_vectors in self.loaded.items() if wanted.get(edition) == has_vectors]
        kept = await asyncio.to_thread(self._worth_keeping, good)
        missing = wanted.keys() - {each for segment, is_live in kept for each in segment.editions[is_live].tolist()}
        self.searched, self.loaded = [*kept, *await _load(sorted(missing), wanted)], wanted

    def _worth_keeping(self, editions: list[int]) -> list[Searched]:
        """Segments that are mostly dead, or many and small, are read again as one."""
        kept = [Searched(segment, is_live & np.isin(segment.editions, editions)) for segment, is_live in self.searched]
        kept = [each for each in kept if each.is_live.mean() > 0.5]
        small = sorted((each for each in kept if len(each.is_live) < MAX_PASSAGES), key=lambda each: len(each.is_live))
        merged = {id(each) for each in small[:-2]} if len(small) > MAX_SMALL_SEGMENTS else set()
        return [each for each in kept if id(each) not in merged]


async def _load(editions: list[int], has_vectors: dict[int, bool]) -> list[Searched]:
    """An edition's passages all go into one segment."""
    segments, rows = [], list[Row]()
    for start in range(0, len(editions), EDITIONS_AT_ONCE):
        passages = Passage.objects.filter(edition__in=editions[start : start + EDITIONS_AT_ONCE]).order_by("id")
        columns, last = passages.values_list("id", "edition", "terms", "vector"), 0
        while found := await db(list, columns.filter(id__gt=last)[:PASSAGES_AT_ONCE]):
            rows += [Row(pk, of, terms, vector if has_vectors[of] else b"") for pk, of, terms, vector in found]
            last = rows[-1].id
        if rows and (len(rows) >= MAX_PASSAGES or start + EDITIONS_AT_ONCE >= len(editions)):
            segments.append(await asyncio.to_thread(Segment, rows))
            rows = []
    return [Searched(segment, np.ones(len(segment.ids), bool)) for segment in segments]
