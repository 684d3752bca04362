"""This worker's kept connections, and the two things done over them: calling a tool and listing the tools."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from django.utils import timezone

from primer_site.core.runtime.event_loop import db, patient_db, spawn, the_loop
from toolsets.contract import CallContext, Outcome, Relisted, Result, Tool, Unknown
from toolsets.mcp.observations import Observation, record
from toolsets.mcp.server import HeadersRefused, NoAnswer, Server, ServerError, SessionLost
from toolsets.models import StoredToolset

if TYPE_CHECKING:
    from toolsets.mcp.connection import Connection

T = TypeVar("T")

RELIST_DELAY_SECONDS = 1

# Each stays here until it has closed, retired or not.
_connections: list["Connection"] = []
_relisting: set[str] = set()


async def call(tool: Tool, arguments: dict[str, Any], context: CallContext) -> Outcome:
    # Read for each call, so that an edit made in any process holds at once.
    toolset = await patient_db(StoredToolset.objects.select_related("health").filter(pk=tool.toolset).first)
    if toolset is None:
        return Result(f"The toolset {tool.toolset} no longer exists.", is_error=True)
    began = timezone.now()

    async def call_if_unchanged(kept: "Connection") -> Result | Relisted:
        if not await _still_lists(kept, tool, toolset.timeout_seconds):
            return Relisted()
        return await kept.call(tool.name, arguments, toolset.timeout_seconds, context.confirm)

    connection, answer = await _ask(toolset.server, call_if_unchanged)
    if not isinstance(answer, ServerError):
        if toolset.problem:
            _relist_soon(connection.server)
        return answer
    if isinstance(answer, HeadersRefused):
        return Result(str(answer), is_error=True)
    # One call that died or overran says little about the next, so it leaves the toolset healthy.
    problem = "" if isinstance(answer, NoAnswer) else str(answer)
    spawn(db(record, Observation(connection.server, began, problem, connection.stderr.lines())))
    if isinstance(answer, NoAnswer):
        return Unknown(str(answer))
    return Result(f"The call was not made, as the toolset {tool.toolset} cannot be reached. {answer}", is_error=True)


async def _still_lists(kept: "Connection", tool: Tool, seconds: float) -> bool:
    """Whether the server offers the tool as the gate saw it. If not, what it does offer has been stored."""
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
            await patient_db(record, Observation(kept.server, began, "", kept.stderr.lines(), tools))
    return kept.fingerprints.get(tool.name) == tool.fingerprint


async def refresh(server: Server, *, restart: bool = False) -> str:
    """List the server's tools and store them, or store and return why that failed."""
    began = timezone.now()
    for kept in _connections:
        if restart and kept.server.toolset_id == server.toolset_id and not kept.is_starting:
            kept.retire()
    connection, answer = await _ask(server, lambda kept: kept.list_tools())
    problem, tools = (str(answer), None) if isinstance(answer, ServerError) else ("", answer)
    await db(record, Observation(server, began, problem, connection.stderr.lines(), tools))
    return problem


def give_up_starting(server: Server) -> None:
    if (kept := _find(server)) and kept.is_starting:
        kept.close()


async def probe(server: Server) -> None:
    """Refresh, unless a request is under way: some servers answer nothing meanwhile, and would seem to be down."""
    if not ((kept := _find(server)) and kept.is_busy):
        await refresh(server)


async def try_out(server: Server) -> Observation:
    """List the tools of a server that no saved toolset names yet, and close it again."""
    began = timezone.now()
    connection = (await _connection_class())(server, on_tools_changed=lambda: None)
    try:
        return Observation(server, began, "", [], await connection.list_tools())
    except ServerError as error:
        return Observation(server, began, str(error), connection.stderr.lines())
    finally:
        connection.close()
        await connection.owner


def retire_outdated() -> None:
    """A sweep: let go of the servers whose toolset was edited or deleted, in this process or another."""
    if kept := [connection for connection in list(_connections) if not connection.retired]:
        toolsets = StoredToolset.objects.filter(pk__in=[connection.server.toolset_id for connection in kept])
        current = [toolset.server for toolset in toolsets]
        for connection in kept:
            if connection.server not in current:
                the_loop().call_soon_threadsafe(connection.retire)


async def close_all() -> None:
    for connection in _connections:
        connection.close()
    await asyncio.gather(*(connection.owner for connection in _connections))


async def _ask(server: Server, request: Callable[["Connection"], Awaitable[T]]) -> tuple["Connection", T | ServerError]:
    """Make a request, and once more if the server refused its session or its headers."""
    for _ in range(2):
        connection = await _connection(server)
        try:
            return connection, await request(connection)
        except (SessionLost, HeadersRefused) as error:
            refusal = error
        except ServerError as error:
            return connection, error
    return connection, refusal


async def _connection_class() -> type["Connection"]:
    # The SDK takes a second and tens of megabytes to import, which only a team that uses it should pay.
    return (await asyncio.to_thread(importlib.import_module, "toolsets.mcp.connection")).Connection


async def _connection(server: Server) -> "Connection":
    if not _find(server):
        connect = await _connection_class()
    if not (connection := _find(server)):
        connection = connect(server, on_tools_changed=partial(_relist_soon, server))
        _connections.append(connection)
        connection.owner.add_done_callback(lambda _: _connections.remove(connection))
    return connection


def _find(server: Server) -> "Connection | None":
    return next((kept for kept in _connections if kept.server == server and not kept.retired), None)


def _relist_soon(server: Server) -> None:
    """After a pause, so that a burst of notices costs one listing."""

    async def relist() -> None:
        await asyncio.sleep(RELIST_DELAY_SECONDS)
        _relisting.discard(server.toolset_id)
        if _find(server):
            await refresh(server)

    if server.toolset_id not in _relisting:
        _relisting.add(server.toolset_id)
        spawn(relist())
