"""An admin's try of one operation. It passes the gate, goes on the call record, and is never made twice."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.http import HttpResponseBase

from primer_site.core.errors import Conflict
from primer_site.core.ids import new_id
from primer_site.core.models import User
from primer_site.core.registry import Registry
from primer_site.core.runtime.event_loop import db, patient_db
from primer_site.core.runtime.jobs import JobError, JobKind, start_job
from primer_site.core.runtime.time_limits import computing_outside
from primer_site.core.web.deferred_response import DeferredResponse, after_job
from toolsets import catalog
from toolsets.contract import CallContext, NotConnected, Result, Tool, Unknown
from toolsets.dispatch import call_tool
from toolsets.gate import checks
from toolsets.tasks import WAIT_SECONDS

MAX_SHOWN_LENGTH = 100_000

# Given the call's id, the admin's name, the tool's id, the arguments and the call's status.
on_tried: Registry[Callable[[str, str, str, dict[str, Any], str], None]] = Registry()


def try_operation(
    tool: Tool, arguments: dict[str, Any], admin: User, respond: Callable[[str, str], HttpResponseBase]
) -> DeferredResponse:
    """`respond` gets the call's status and its result. Raises Conflict if the gate does not allow it."""
    finding = _examined(tool, arguments, admin)
    if finding.problem:
        raise Conflict(finding.problem, "invalid")
    if finding.verdict.action != checks.Action.ALLOW:
        does = "blocks" if finding.verdict.action == checks.Action.BLOCK else "asks for an approval of"
        raise Conflict(f"The policy {finding.verdict.policy_id} {does} this call, so it was not made.", "not_allowed")
    payload = {"call": new_id("call", 20), "tool": tool.id, "fingerprint": tool.fingerprint, "admin": admin.pk}
    job = start_job(JOB.name, payload | {"arguments": finding.arguments, "acts": finding.marks.acts}, admin)

    late = f"It has not ended after {WAIT_SECONDS} s, and may still be made."
    return after_job(job, WAIT_SECONDS, lambda done: respond(*done.result or ("unknown", done.error or late)))


@computing_outside
@transaction.atomic
def _examined(tool: Tool, arguments: dict[str, Any], admin: User) -> checks.Finding:
    caller = checks.Caller(admin.username, admin.role, (), admin.group_ids)
    return checks.examine([checks.Attempt(tool, arguments)], [caller], lambda *_: [])[0]


async def _try(payload: dict[str, Any]) -> tuple[str, str]:
    admin = await db(User.objects.get, pk=payload["admin"])
    context = CallContext(
        payload["call"], "", "", "", admin.username, role=admin.role, groups=tuple(admin.group_ids), email=admin.email
    )
    tools = await db(catalog.find_tools, [payload["tool"]])
    if not (tool := tools.get(payload["tool"])) or tool.fingerprint != payload["fingerprint"]:
        raise JobError("The operation has just changed, so the call was not made.")

    def note(status: str) -> None:
        for listener in on_tried if payload["acts"] else ():
            listener(payload["call"], admin.username, tool.id, payload["arguments"], status)

    # So it stays on the record if this worker dies.
    await db(note, "unknown")
    match await call_tool(tools.toolsets[tool.id], tool, payload["arguments"], context):
        case Result(text, is_error):
            status = "failed" if is_error else "succeeded"
        case Unknown(text):
            status = "unknown"
        case NotConnected():
            status, text = "failed", "Connect your own account first, under Account > Connections."
        case _:
            status, text = "failed", "The operation has just changed, so the call was not made."
    await patient_db(note, status)
    return status, text[:MAX_SHOWN_LENGTH]


JOB = JobKind("try_operation", _try, most_attempts=1)
