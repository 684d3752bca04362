"""Reading, splitting and embedding documents on a worker. All progress is rows, so any worker can take one over."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.core.files.storage import default_storage
from django.db import DatabaseError, InterfaceError, transaction
from django.db.models import F, Q
from django.utils import timezone

from agents.knowledge import meaning
from agents.knowledge.documents import lock_collection, note_change
from agents.knowledge.models import Document, Edition, Page, Passage
from agents.knowledge.retrieval.segments import as_stored
from agents.knowledge.retrieval.splitting import read_and_split
from primer_site.core.documents.reader import NotRead, in_child
from primer_site.core.errors import Gone
from primer_site.core.runtime import worker
from primer_site.core.runtime.event_loop import db
from toolsets.search.embedders import Embedder
from toolsets.search.vectors import TEXTS_AT_ONCE

logger = logging.getLogger(__name__)

MODEL_PATIENCE_SECONDS = 15
STILL_SEARCHED = " Its earlier version is still searched."

_claiming = threading.Lock()
_lanes: set["Lane"] = set()


class Lane:
    """Takes one document after another. Several run at once, so that the model never waits for a file."""

    def __init__(self) -> None:
        self.document = Document()

    async def run(self) -> None:
        _lanes.add(self)
        try:
            while not worker.draining.is_set() and await self._do_one():
                pass
        finally:
            _lanes.discard(self)

    async def _do_one(self) -> bool:
        with suppress(Gone):
            if edition := await db(self._claim, Q(status=Document.Status.QUEUED)):
                await self._index(edition)
                return True
            embedder = await meaning.ready_embedder(MODEL_PATIENCE_SECONDS)
            if not (embedder and (edition := await db(self._claim_to_embed, embedder.name))):
                return False
            await self._embed_again(edition, embedder)
        return True

    def _claim_to_embed(self, model: str) -> Edition | None:
        stale = Edition.objects.filter(Q(embedded_with__lt=model) | Q(embedded_with__gt=model), is_live=True)
        ids = list(stale.exclude(document__status=Document.Status.QUEUED).values_list("document", flat=True)[:20])
        return self._claim(Q(pk__in=ids) & ~Q(status=Document.Status.QUEUED), is_live=True) if ids else None

    def _claim(self, which: Q, **edition: bool) -> Edition | None:
        with _claiming, transaction.atomic():
            self.document = Document()
            elsewhere = worker.live_workers().exclude(id=worker.id).values("id")
            in_hand = [lane.document.pk for lane in _lanes.copy() if lane.document.pk]
            free = Document.objects.filter(which).exclude(worker__in=elsewhere).exclude(pk__in=in_hand)
            if not (document := free.select_for_update(skip_locked=True).order_by("updated_at").first()):
                return None
            document.attempt += 1
            Document.objects.filter(pk=document.pk).update(worker=worker.id, attempt=F("attempt") + 1)
            self.document = document
            return document.editions.filter(**edition).latest("id")

    @contextmanager
    def _fenced(self, **changes: Any) -> Iterator[None]:
        """Raises Gone if the document has been replaced, deleted or taken over."""
        with transaction.atomic():
            lock_collection(self.document.collection_id)
            ours = Document.objects.filter(pk=self.document.pk, attempt=self.document.attempt)
            if not ours.update(**{"worker": worker.id} | changes):
                raise Gone("The document has changed.")
            yield

    async def _index(self, edition: Edition) -> None:
        try:
            split = await asyncio.to_thread(_read, self.document.path, edition.stored_as)
            await self._store(edition, [page["text"] for page in split["document"]["pages"]], split["pieces"])
        except NotRead as refusal:
            await db(self._fail, refusal.detail)
        except (Gone, DatabaseError, InterfaceError):
            raise
        except Exception:
            logger.exception("The document %s could not be indexed", self.document.pk)
            await db(self._fail, "It failed unexpectedly. The worker's log has the cause. Upload it again.")

    async def _store(self, edition: Edition, pages: list[str], pieces: list[dict[str, Any]]) -> None:
        """In short transactions, the last of which makes it live. Most documents need only one."""
        embedder = await meaning.ready_embedder(MODEL_PATIENCE_SECONDS)
        page_rows = [Page(edition=edition, number=number, text=text) for number, text in enumerate(pages, 1)]
        starts = range(0, max(len(pieces), 1), TEXTS_AT_ONCE)
        for start in starts:
            passages = [_passage(edition, pages, piece) for piece in pieces[start : start + TEXTS_AT_ONCE]]
            if embedder and not await _add_vectors(embedder, passages):
                embedder = None
            edition.embedded_with = embedder.name if embedder else ""
            page_count = len(pages) if start == starts[-1] else 0
            await db(self._write, edition, [] if start else page_rows, passages, page_count)

    def _write(self, edition: Edition, pages: list[Page], passages: list[Passage], page_count: int) -> None:
        """`page_count` is given with the last batch, and is 0 before that."""
        done = {"status": Document.Status.READY, "pages": page_count, "worker": ""} if page_count else {}
        with self._fenced(**done):
            if pages:
                # A worker that died may have left some.
                edition.pages.all().delete()
                edition.passages.all().delete()
            Page.objects.bulk_create(pages, batch_size=200)
            Passage.objects.bulk_create(passages)
            if done:
                self.document.editions.filter(is_live=True).update(is_live=False, retired_at=timezone.now())
                Edition.objects.filter(pk=edition.pk).update(is_live=True, embedded_with=edition.embedded_with)
                note_change(self.document.collection_id)

    def _fail(self, problem: str) -> None:
        if self.document.editions.filter(is_live=True).exists():
            problem += STILL_SEARCHED
        with self._fenced(status=Document.Status.FAILED, problem=problem, worker=""):
            logger.info("The document %s was not indexed", self.document.pk)

    async def _embed_again(self, edition: Edition, embedder: Embedder) -> None:
        rows, last = edition.passages.order_by("id").only("heading", "text"), 0
        await db(self._mark_embedded, edition, "")
        while passages := await db(list, rows.filter(id__gt=last)[:TEXTS_AT_ONCE]):
            if not await _add_vectors(embedder, passages):
                return
            await db(self._write_vectors, passages)
            last = passages[-1].id
        await db(self._mark_embedded, edition, embedder.name)

    def _write_vectors(self, passages: list[Passage]) -> None:
        with self._fenced():
            Passage.objects.bulk_update(passages, ["vector"])

    def _mark_embedded(self, edition: Edition, model: str) -> None:
        with self._fenced(worker="" if model else worker.id):
            Edition.objects.filter(pk=edition.pk).update(embedded_with=model)
            note_change(self.document.collection_id)


def _read(path: str, stored_as: str) -> dict[str, Any]:
    with default_storage.open(stored_as) as file:
        return in_child(read_and_split, path, file.read())


def _passage(edition: Edition, pages: list[str], piece: dict[str, Any]) -> Passage:
    place = {name: piece[name] for name in ("page", "start", "heading")}
    text = pages[piece["page"] - 1][piece["start"] : piece["end"]]
    return Passage(edition=edition, text=text, terms=bytes.fromhex(piece["terms"]), **place)


async def _add_vectors(embedder: Embedder, passages: list[Passage]) -> bool:
    texts = [f"{each.heading}\n{each.text}".strip() for each in passages]
    if (vectors := await meaning.vectors_of(embedder, texts) if texts else ()) is None:
        return False
    for passage, vector in zip(passages, vectors, strict=True):
        passage.vector = as_stored(vector)
    return True
