"""What a search found, as tools, pages and the API get it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase

from agents.knowledge.models import Collection, Passage
from primer_site.core import access
from primer_site.core.models import Job, User
from primer_site.core.runtime import worker
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.jobs import finished_job, start_job
from primer_site.core.runtime.lazy_imports import import_in_thread
from primer_site.core.web.deferred_response import DeferredResponse

SEARCH = "search_collections"
WAIT_SECONDS = 30
HITS_FOR_AGENTS = 6
KEYWORD_ONLY = "These matches are by keyword only, since no embedding model is ready."


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float

    @property
    def path(self) -> str:
        return self.passage.edition.document.path

    @property
    def url(self) -> str:
        passage = self.passage
        place = f"page={passage.page}&start={passage.start}&length={len(passage.text)}"
        return f"{passage.edition.document.get_absolute_url()}?{place}#passage"


async def search(payload: dict[str, Any]) -> Any:
    """A job. Its result holds no text, since admins can list jobs."""
    return await (await import_in_thread("agents.knowledge.searching")).find(**payload)


def hits_among(collections: QuerySet[Collection], best: Sequence[Sequence[Any]]) -> list[Hit]:
    """Without those that were replaced, deleted or closed to the user while the search ran."""
    rows = Passage.objects.filter(edition__is_live=True, edition__document__collection__in=collections)
    found = rows.select_related("edition__document").defer("terms", "vector").in_bulk([pk for pk, _ in best])
    return [Hit(found[pk], score) for pk, score in best if pk in found]


def once_found(
    collection: Collection, query: str, limit: int, user: User, respond: Callable[[list[Hit], str], HttpResponseBase]
) -> DeferredResponse:
    """`respond` also gets a note, if the hits are by keyword only."""
    payload = {"collection_ids": [collection.id], "query": query, "limit": limit}
    asked = start_job(SEARCH, payload, user) if worker.live_workers().exists() else None

    async def produce() -> HttpResponseBase:
        done = asked and await finished_job(asked.id, WAIT_SECONDS)
        has_worked = done and done.status == Job.Status.SUCCEEDED
        best, by_meaning = done.result if done and has_worked else await search(payload | {"by_meaning": False})
        note = "" if by_meaning else KEYWORD_ONLY
        return await db(lambda: respond(hits_among(access.restrict(Collection, user), best), note))

    return DeferredResponse(produce)
