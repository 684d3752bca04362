from collections.abc import Callable
from typing import Any

from django.http import HttpResponseBase

from primer_site.core import worker
from primer_site.core.event_loop import db
from primer_site.core.jobs import finished_job, job
from primer_site.core.late import LateResponse
from toolsets.mcp import pool
from toolsets.models import LIST_TOOLS_JOB, McpToolset

# So that the answer is out within 30 s. A slower listing goes on without the request.
WAIT_SECONDS = 28

worker.sweeps.append(pool.retire_outdated)
worker.on_stop.append(pool.close_all)


@job(LIST_TOOLS_JOB)
async def list_tools(payload: dict[str, Any]) -> None:
    if toolset := await db(McpToolset.objects.filter(pk=payload["toolset"]).first):
        await pool.refresh(toolset.server, restart=payload["restart"])


def once_listed(toolset: McpToolset, respond: Callable[[McpToolset], HttpResponseBase]) -> LateResponse:
    """Answer when the listing that was just asked for is in, holding no thread meanwhile."""

    def respond_with_fresh_row() -> HttpResponseBase:
        return respond(McpToolset.objects.filter(pk=toolset.pk).first() or toolset)

    async def produce() -> HttpResponseBase:
        await finished_job(toolset.listing_job.id, WAIT_SECONDS)
        return await db(respond_with_fresh_row)

    return LateResponse(produce)
