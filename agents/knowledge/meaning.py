"""The embedding model, for as long as it works. Without it, documents are indexed and searched by keyword."""

import asyncio
import logging
import time
from collections.abc import Sequence

import numpy as np

from primer_site.core.runtime.event_loop import db
from toolsets.search.embedders import Embedder, EmbeddingError
from toolsets.search.finder import chosen_embedder
from toolsets.search.vectors import TRY_AGAIN_SECONDS, unit_vectors

logger = logging.getLogger(__name__)

STILL_LOADING_SECONDS = 5

# By a model's name.
_working: set[str] = set()
_left_until: dict[str, float] = {}


async def ready_embedder(patience: float) -> Embedder | None:
    """It waits that many seconds for a model that has not answered yet."""
    embedder = await db(chosen_embedder)
    if embedder is None or time.monotonic() < _left_until.get(embedder.name, 0):
        return None
    is_working = embedder.name in _working or await vectors_of(embedder, ["search"], patience) is not None
    return embedder if is_working else None


async def vectors_of(embedder: Embedder, texts: Sequence[str], patience: float | None = None) -> np.ndarray | None:
    try:
        vectors = await asyncio.wait_for(unit_vectors(embedder, texts), patience)
    except TimeoutError:
        pause = STILL_LOADING_SECONDS
    except EmbeddingError as error:
        logger.warning("Collections are searched by keyword only. %s", error)
        pause = TRY_AGAIN_SECONDS
    else:
        _working.add(embedder.name)
        return vectors
    _working.discard(embedder.name)
    _left_until[embedder.name] = time.monotonic() + pause
    return None
