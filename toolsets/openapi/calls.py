"""Calling one operation, and what its response means for the call."""

import asyncio
from base64 import b64encode
from dataclasses import replace
from functools import partial
from typing import Any

from primer_site.core.documents.formats import is_packed
from primer_site.core.documents.reader import NotRead, read_document
from primer_site.core.runtime.event_loop import patient_db
from toolsets.contract import CallContext, Image, Outcome, Relisted, Result, Tool, Unknown
from toolsets.credentials.connections import OWN_KEY_REFUSED
from toolsets.credentials.identity import identity_headers, identity_of
from toolsets.gate.checks import marks_of
from toolsets.mcp.results import IMAGE_TYPES
from toolsets.models import StoredTool, StoredToolset
from toolsets.openapi import exchange, requests
from toolsets.openapi.operation import Operation
from toolsets.servers.server import NoAnswer, Server, ServerError, SignInNeeded

MAX_RESPONSE_BYTES = 10 * 2**20
# They say where a new thing is, how to get the next page, and when to try again.
SHOWN_HEADERS = ("Location", "Link", "Retry-After")


async def call(
    toolset: StoredToolset, server: Server, tool: Tool, arguments: dict[str, Any], context: CallContext
) -> Outcome:
    """Raises SignInNeeded where the credentials are one user's."""
    assert server.spec
    if not server.spec.named.base_url:
        return _not_made(toolset, toolset.problem)
    if not (prepared := await patient_db(_prepare, server.spec.named.base_url, tool, arguments, context)):
        return Relisted()
    request, acts = prepared
    added = identity_headers(identity_of(context)) if toolset.send_identity else {}
    if acts:
        added["Idempotency-Key"] = context.call_id
    await context.confirm()
    try:
        request = replace(request, headers=request.headers | added)
        response = await exchange.send(request, server, seconds=toolset.timeout_seconds, most_bytes=MAX_RESPONSE_BYTES)
    except NoAnswer as error:
        return Unknown(str(error)) if acts else Result(str(error), is_error=True)
    except ServerError as error:
        if isinstance(error, SignInNeeded) and server.user_id is not None:
            raise
        return _not_made(toolset, server.scrub(str(error)))
    result = await asyncio.to_thread(_result, response, server, acts)
    # A gateway sends a 5xx also when the server behind it has acted. A 302 may lead to the outcome, or to a login page.
    return Unknown(result.text[:2_000]) if acts and (response.status >= 500 or response.status == 302) else result


def _not_made(toolset: StoredToolset, why: str) -> Result:
    return Result(f"The call was not made, as the toolset {toolset.id} cannot be reached. {why}", is_error=True)


def _prepare(
    base_url: str, tool: Tool, arguments: dict[str, Any], context: CallContext
) -> tuple[requests.Request, bool] | None:
    """The request, and whether it acts. None if the operation is no longer what the gate saw."""
    listed = StoredTool.objects.filter(toolset=tool.toolset)
    stored = listed.filter(pk=tool.id, fingerprint=tool.fingerprint).values_list("operation", flat=True).first()
    if stored is None:
        return None
    operation = Operation.from_stored(stored)
    others = listed.filter(operation__method=operation.method).exclude(pk=tool.id)
    paths = partial(others.values_list, "operation__path", flat=True)
    return requests.build(operation, arguments, base_url, context, paths), marks_of([tool])[tool.id].acts


def _result(response: exchange.Response, server: Server, acts: bool) -> Result:
    status, media_type = response.status, response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    is_error = status >= 300 and not (acts and status == 303)
    is_image = media_type in IMAGE_TYPES and not response.is_cut
    body = f"[An image of type {media_type}.]" if is_image else _text(response, media_type)
    head = [f"HTTP {status}"] if status >= 300 or not body else []
    if 300 <= status < 400 and is_error and "Location" in response.headers:
        head.append("The redirect was not followed. If the API has moved, an admin must change its base URL.")
    if status == 401 and server.user_id is not None:
        head.append(OWN_KEY_REFUSED)
    notes = [f"{name}: {response.headers[name]}" for name in SHOWN_HEADERS if name in response.headers]
    if response.is_cut:
        notes.append(f"[Only the first {MAX_RESPONSE_BYTES // 2**20} MB of the response were read.]")
    images = (Image(media_type, b64encode(response.body).decode()),) if is_image else ()
    return Result(server.scrub("\n".join(filter(None, [*head, body, *notes]))), is_error, images)


def _text(response: exchange.Response, media_type: str) -> str:
    if is_packed(response.body):
        try:
            return read_document("The response", response.body).text
        except NotRead as refusal:
            return f"[Left out: {refusal.detail}]"
    text = response.text
    return f"[{len(response.body):,} bytes of {media_type or 'binary data'}, left out.]" if "\0" in text else text
