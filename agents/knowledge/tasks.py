"""Starting a worker's indexing: at an upload, and from the sweep."""

import threading
from concurrent.futures import Future

from celery import shared_task

from agents.knowledge import documents, syncing
from agents.knowledge.models import Document, Edition
from primer_site.core.runtime import worker
from primer_site.core.runtime.event_loop import working_for
from primer_site.core.runtime.lazy_imports import import_in_thread

LANES = 3
SLOW_SWEEP_SECONDS = 10
# No user has this id. Under it, indexing takes turns at the database threads as one user would.
INDEXER = 0

_starting = threading.Lock()
_lanes: list[Future[None]] = []


async def _run_lane() -> None:
    working_for.set(INDEXER)
    await (await import_in_thread("agents.knowledge.indexing")).Lane().run()


def start_lanes(count: int = LANES) -> None:
    with _starting:
        _lanes[:] = [lane for lane in _lanes if not lane.done()]
        _lanes.extend(worker.take_on(_run_lane()) for _ in range(count - len(_lanes)))


@shared_task(name=documents.INDEX_TASK)
def index(collection_id: str) -> None:
    start_lanes()


def sweep() -> None:
    syncing.start_due_syncs()
    if Document.objects.filter(status=Document.Status.QUEUED).exists():
        start_lanes()


def slow_sweep() -> None:
    documents.drop_retired_editions()
    # Some may wait for an embedding model that has just loaded, or been chosen.
    if Edition.objects.exists():
        start_lanes(1)
