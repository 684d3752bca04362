"""Searching for a request. The model runs on a worker, and the request holds no thread meanwhile."""

import asyncio
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Any

from django.http import HttpResponseBase

from primer_site.core.models import Job, Role, User
from primer_site.core.runtime import worker
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.jobs import finished_job, start_job
from primer_site.core.web.deferred_response import DeferredResponse
from toolsets.search.queries import Found, Hit, Query

if TYPE_CHECKING:
    from toolsets.search.finder import Finder

SEARCH = "search"
PATIENCE_SECONDS = 3
WAIT_SECONDS = 10


@cache
def _load_finder() -> "Finder":
    from toolsets.search.finder import finder

    return finder


async def the_finder() -> "Finder":
    """NumPy takes time and memory, so it is imported at the first search, off the loop."""
    return _load_finder() if _load_finder.cache_info().currsize else await asyncio.to_thread(_load_finder)


async def search(payload: dict[str, Any]) -> dict[str, Any]:
    finder = await the_finder()
    return asdict(await finder.find(Query(**payload), PATIENCE_SECONDS))


def once_found(query: Query, user: User, respond: Callable[[Found], HttpResponseBase]) -> DeferredResponse:
    asked = start_job(SEARCH, asdict(query), user) if worker.live_workers().exists() else None

    async def produce() -> HttpResponseBase:
        done = asked and await finished_job(asked.id, WAIT_SECONDS)
        if done and done.status == Job.Status.SUCCEEDED:
            hits = [Hit(**hit) for hit in done.result["hits"]]
            found = Found(hits, done.result["note"], done.result["problem"] if user.has_role(Role.ADMIN) else "")
        else:
            found = await (await the_finder()).find_without_worker(query)
        return await db(respond, found)

    return DeferredResponse(produce)
