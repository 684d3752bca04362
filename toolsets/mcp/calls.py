"""Calling an MCP server's tool or reading its resource, and what each way of failing means for the call."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from django.utils import timezone

from primer_site.core.runtime.event_loop import db, patient_db, spawn
from toolsets.contract import CallContext, Outcome, Relisted, Result, Tool, Unknown
from toolsets.credentials.identity import META_KEY, identity_of
from toolsets.mcp import pool
from toolsets.models import StoredTool, StoredToolset
from toolsets.servers.observations import Observation, record
from toolsets.servers.server import HeadersRefused, NoAnswer, Server, ServerError, SignInNeeded

if TYPE_CHECKING:
    from toolsets.mcp.connection import Connection


async def call(
    toolset: StoredToolset, server: Server, tool: Tool, arguments: dict[str, Any], context: CallContext
) -> Outcome:
    meta = {META_KEY: identity_of(context)} if toolset.send_identity else None

    async def call_if_unchanged(kept: "Connection") -> Outcome:
        if not await _still_lists(kept, tool, toolset.timeout_seconds):
            if server.user_id is None or await _has_changed_for_everyone(kept, tool):
                return Relisted()
            if tool.name not in kept.fingerprints:
                return Result(f"The server does not offer {tool.name} to this user's account.", is_error=True)
        return await kept.call(tool.name, arguments, toolset.timeout_seconds, context, meta)

    return await _outcome_of(toolset, server, call_if_unchanged)


async def read_resource(toolset: StoredToolset, server: Server, uri: str) -> Outcome:
    outcome = await _outcome_of(toolset, server, lambda kept: kept.read_resource(uri, toolset.timeout_seconds))
    return Result(outcome.reason, is_error=True) if isinstance(outcome, Unknown) else outcome


async def _outcome_of(
    toolset: StoredToolset, server: Server, request: Callable[["Connection"], Awaitable[Outcome]]
) -> Outcome:
    """Raises SignInNeeded where the credentials are one user's."""
    began = timezone.now()
    connection, answer = await pool.ask(server, request)
    if not isinstance(answer, ServerError):
        if toolset.problem:
            pool.relist_soon(server)
        return answer
    if isinstance(answer, HeadersRefused):
        return Result(str(answer), is_error=True)
    if server.user_id is None:
        # One call that died or overran says little about the next, so it leaves the toolset healthy.
        problem = "" if isinstance(answer, NoAnswer) else str(answer)
        spawn(db(record, Observation(connection.server, began, problem, connection.stderr.lines())))
    elif isinstance(answer, SignInNeeded):
        raise answer
    if isinstance(answer, NoAnswer):
        return Unknown(str(answer))
    return Result(f"The call was not made, as the toolset {toolset.id} cannot be reached. {answer}", is_error=True)


async def _still_lists(kept: "Connection", tool: Tool, seconds: float) -> bool:
    """Whether the server offers the tool as the gate saw it. A shared server's listing has then been stored."""
    await kept.started(seconds)
    async with kept.listing_lock:
        if kept.listing_failure:
            raise kept.listing_failure
        if kept.needs_listing or kept.fingerprints.get(tool.name) != tool.fingerprint:
            began = timezone.now()
            try:
                tools = await kept.list_tools(seconds)
            except ServerError as error:
                # If it was the listing that went unanswered, the call is known not to have happened.
                kept.listing_failure = ServerError(str(error)) if isinstance(error, NoAnswer) else error
                raise kept.listing_failure from None
            if kept.server.user_id is None:
                await patient_db(record, Observation(kept.server, began, "", kept.stderr.lines(), tools))
    return kept.fingerprints.get(tool.name) == tool.fingerprint


async def _has_changed_for_everyone(kept: "Connection", tool: Tool) -> bool:
    """If not, the server only words the tool in its own way for this user, and the model never reads those words."""
    await pool.refresh_for_everyone(kept.server)
    stored = StoredTool.objects.filter(pk=tool.id, fingerprint=tool.fingerprint, problem="")
    if not await patient_db(stored.exists):
        return True
    if tool.name in kept.fingerprints:
        kept.fingerprints[tool.name] = tool.fingerprint
    return False
