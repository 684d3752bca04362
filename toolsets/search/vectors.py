"""The vectors of the index's texts: read from the database, or else computed and stored there."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import numpy as np

from primer_site.core.runtime.event_loop import db, spawn
from toolsets.search.embedders import Embedder, EmbeddingError
from toolsets.search.models import Vector
from toolsets.search.ranking import similarities

logger = logging.getLogger(__name__)

TEXTS_AT_ONCE = 32
ROWS_AT_ONCE = 500
QUERY_SECONDS = 4
TRY_AGAIN_SECONDS = 30


async def unit_vectors(embedder: Embedder, texts: Sequence[str], width: int | None = None) -> np.ndarray:
    answer = await embedder.embed(texts)
    with suppress(ValueError, TypeError):
        vectors = np.array(answer, np.float32)
        if vectors.ndim == 2 and vectors.shape == (len(texts), width or vectors.shape[1]):
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            if np.isfinite(lengths).all() and lengths.all():
                return vectors / lengths
    raise EmbeddingError(f"{embedder.name} did not give each text a vector of numbers, all of one size.")


class TextVectors:
    """One embedder's vectors for one list of texts. It starts on them at once, from what `earlier` had."""

    def __init__(self, embedder: Embedder, texts: Sequence[str], earlier: "TextVectors | None") -> None:
        if earlier and earlier.embedder != embedder:
            earlier.work.cancel()
            earlier = None
        self.embedder: Embedder = earlier.embedder if earlier else embedder
        self.texts = texts
        self.known: dict[str, np.ndarray] = earlier.known if earlier else {}
        self.matrix: np.ndarray | None = None
        self.problem = ""
        self.began = time.monotonic()
        self.work: asyncio.Task[None] = spawn(self.prepare(earlier.work if earlier else None))

    @property
    def is_due_another_try(self) -> bool:
        return bool(self.problem) and time.monotonic() - self.began > TRY_AGAIN_SECONDS

    async def compare(self, query: str, patience: float) -> np.ndarray | None:
        """How like the query each text is, or None if the vectors are not ready `patience` seconds after the start."""
        if not self.work.done():
            await asyncio.wait([self.work], timeout=max(self.began + patience - time.monotonic(), 0))
        if self.matrix is None or self.problem:
            return None
        try:
            async with asyncio.timeout(QUERY_SECONDS):
                (vector,) = await unit_vectors(self.embedder, [query], self.matrix.shape[1])
        except TimeoutError:
            self.problem = f"{self.embedder.name} gave no answer within {QUERY_SECONDS} s."
        except EmbeddingError as error:
            self.problem = str(error)
        else:
            return similarities(self.matrix, vector)
        return None

    async def prepare(self, earlier: asyncio.Task[None] | None) -> None:
        try:
            if earlier and not earlier.done():
                await earlier
            await self.fill()
        except EmbeddingError as error:
            self.problem = str(error)
            logger.warning("Search is by keyword only. %s", error)
        except Exception:
            self.problem = "Indexing failed unexpectedly. The worker's log has the cause."
            raise

    async def fill(self) -> None:
        # This loads the model, and shows whether another of a different size has taken its name.
        width = (await unit_vectors(self.embedder, ["search"])).shape[1]
        name, known = self.embedder.name, self.known
        texts = await asyncio.to_thread(lambda: {_digest(name, text): text for text in self.texts})
        for digests in _batches([digest for digest in texts if len(known.get(digest, ())) != width], ROWS_AT_ONCE):
            known |= await db(_read, digests, width)
        for digests in _batches([digest for digest in texts if len(known.get(digest, ())) != width], TEXTS_AT_ONCE):
            fresh = dict(
                zip(
                    digests,
                    await unit_vectors(self.embedder, [texts[digest] for digest in digests], width),
                    strict=True,
                )
            )
            await db(_store, name, fresh)
            known |= fresh
        await db(_drop_all_but, texts)
        rows = {text: known[digest] for digest, text in texts.items()}
        self.matrix = matrix = np.array([rows[text] for text in self.texts], np.float32).reshape(-1, width)
        # Views of the matrix, so that each vector is in memory once.
        rows = dict(zip(self.texts, matrix, strict=True))
        known.clear()
        known |= {digest: rows[text] for digest, text in texts.items()}


def _digest(model: str, text: str) -> str:
    return hashlib.blake2b(f"{model}\n{text}".encode(), digest_size=16).hexdigest()


def _batches(digests: list[str], size: int) -> Iterator[list[str]]:
    return (digests[start : start + size] for start in range(0, len(digests), size))


def _read(digests: list[str], width: int) -> dict[str, np.ndarray]:
    rows = Vector.objects.filter(digest__in=digests).values_list("digest", "numbers")
    return {digest: vector for digest, numbers in rows if len(vector := np.frombuffer(numbers, "<f4")) == width}


def _store(model: str, vectors: dict[str, np.ndarray]) -> None:
    # Sorted, so that two workers lock the same rows in the same order.
    rows = [Vector(digest, model, vectors[digest].astype("<f4").tobytes()) for digest in sorted(vectors)]
    Vector.objects.bulk_create(rows, update_conflicts=True, update_fields=["numbers"], unique_fields=["digest"])


def _drop_all_but(wanted: Collection[str]) -> None:
    unused = [digest for digest in Vector.objects.values_list("digest", flat=True) if digest not in wanted]
    for digests in _batches(unused, ROWS_AT_ONCE):
        Vector.objects.filter(digest__in=digests).delete()
