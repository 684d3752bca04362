import asyncio
from collections.abc import Callable, Iterable
from typing import Any

from django.http import HttpResponseBase
from django.utils import timezone

from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.jobs import JobError, JobKind, finished_job, report, start_job
from primer_site.core.web.deferred_response import DeferredResponse, after_job
from toolsets.mcp import pool
from toolsets.models import LIST_TOOLS_JOB, StoredToolset
from toolsets.servers import listing
from toolsets.servers.observations import Observation, record

# So that the answer is out within 30 s. A slower listing goes on without the request.
WAIT_SECONDS = 28
PROBE_JOB = "probe_toolsets"
PROBE_SECONDS = 5


async def list_tools(payload: dict[str, Any]) -> None:
    if toolset := await db(StoredToolset.objects.filter(pk=payload["toolset"]).first):
        await report(f"Waiting for {toolset.id}")
        try:
            problem = await listing.refresh(toolset, payload.get("admin"), restart=payload["restart"])
        except asyncio.CancelledError:
            pool.give_up_starting(toolset.id)
            raise
        if problem:
            raise JobError(problem)


def note_cancelled_listing(payload: dict[str, Any]) -> None:
    """Otherwise its page would say for ever that the tools are being listed."""
    if toolset := StoredToolset.objects.filter(pk=payload["toolset"], health=None).first():
        problem = "" if toolset.tools.exists() else "Listing its tools was cancelled. Choose Refresh."
        record(Observation(toolset.server, timezone.now(), problem, []))


async def probe_toolsets(toolset_ids: list[str]) -> None:
    toolsets = await db(list, StoredToolset.objects.filter(pk__in=toolset_ids))
    await asyncio.gather(*map(listing.probe, toolsets))


JOBS = [
    JobKind(LIST_TOOLS_JOB, list_tools, on_cancel=note_cancelled_listing),
    JobKind(PROBE_JOB, probe_toolsets),
]


def once_probed(toolset_ids: Iterable[str], respond: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """Answer when a worker has tried the MCP servers among these. One that is slow reads as it was last seen."""
    servers = list(StoredToolset.objects.filter(pk__in=list(toolset_ids)).values_list("pk", flat=True))
    if not servers:
        return respond()
    return after_job(start_job(PROBE_JOB, servers), PROBE_SECONDS, lambda probe: respond())


def once_listed(
    toolsets: list[StoredToolset], respond: Callable[[list[StoredToolset]], HttpResponseBase]
) -> DeferredResponse:
    """Answer when the listings that were just asked for are in, holding no thread meanwhile."""

    def respond_with_fresh_rows() -> HttpResponseBase:
        return respond([StoredToolset.objects.filter(pk=each.pk).first() or each for each in toolsets])

    async def produce() -> HttpResponseBase:
        await asyncio.gather(*(finished_job(each.listing_job.id, WAIT_SECONDS) for each in toolsets))
        return await db(respond_with_fresh_rows)

    return DeferredResponse(produce)
