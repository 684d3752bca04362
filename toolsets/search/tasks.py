"""Searching for a request. The model runs on a worker, and the request holds no thread meanwhile."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from django.http import HttpResponseBase

from primer_site.core.models import Job, Role, User
from primer_site.core.runtime import worker
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.jobs import finished_job, start_job
from primer_site.core.runtime.lazy_imports import import_in_thread
from primer_site.core.web.deferred_response import DeferredResponse
from toolsets.search.queries import Found, Hit, Query

if TYPE_CHECKING:
    from toolsets.search.finder import Finder

SEARCH = "search"
PATIENCE_SECONDS = 3
WAIT_SECONDS = 10


async def the_finder() -> "Finder":
    return (await import_in_thread("toolsets.search.finder")).finder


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
