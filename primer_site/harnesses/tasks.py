"""Having a worker preview, install or sync a harness for a request."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

from django.http import HttpResponseBase
from pydantic import TypeAdapter

from primer_site.core.models import Job
from primer_site.core.runtime.jobs import JobError, start_job
from primer_site.core.web.deferred_response import DeferredResponse, after_job
from primer_site.harnesses import limits
from primer_site.harnesses.installing import Goal, Order, Plan, carry_out
from primer_site.harnesses.problems import Problem

JOB = "harness"


async def carry_out_job(payload: dict[str, Any]) -> dict[str, Any]:
    plan = await carry_out(Order(**payload))
    if plan.problems:
        raise JobError(str(plan.problems[0]), asdict(plan))
    return asdict(plan)


def once_carried_out(order: Order, respond: Callable[[Plan], HttpResponseBase]) -> DeferredResponse:
    """Hand the order to a worker, and answer when it is done, holding no thread meanwhile."""
    verb = "Install" if order.goal == Goal.APPLY else "Preview"
    started = start_job(
        JOB, asdict(order), order.actor(), f"{verb} the harness {order.id or PurePath(order.source).name}"
    )

    def respond_with_plan(done: Job) -> HttpResponseBase:
        if done.result:
            return respond(TypeAdapter(Plan).validate_python(done.result))
        late = f"No worker has finished it within {limits.WAIT_SECONDS} s. It may still be done."
        return respond(Plan(problems=[Problem(done.error or late)]))

    return after_job(started, limits.WAIT_SECONDS, respond_with_plan)
