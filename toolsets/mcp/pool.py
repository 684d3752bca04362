"""This worker's kept connections to MCP servers, and listing tools over them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from django.utils import timezone

from primer_site.core.runtime.event_loop import db, spawn, the_loop
from primer_site.core.runtime.lazy_imports import import_in_thread
from toolsets.credentials.connections import server_for_listing
from toolsets.mcp import elicitation
from toolsets.models import StoredToolset, UserConnection
from toolsets.servers.observations import Observation, record
from toolsets.servers.server import HeadersRefused, Server, ServerError, SessionLost

if TYPE_CHECKING:
    from toolsets.mcp.connection import Connection

T = TypeVar("T")

RELIST_DELAY_SECONDS = 1
# For all but a toolset's one shared connection, which may hold state such as an open browser.
IDLE_SECONDS = 30
MAX_IDLE = 20

# Each stays here until it has closed, retired or not.
_connections: list["Connection"] = []
_relisting: set[str] = set()


async def ask(server: Server, request: Callable[["Connection"], Awaitable[T]]) -> tuple["Connection", T | ServerError]:
    """Make a request, and once more if the server refused its session or its headers."""
    for _ in range(2):
        connection = await _connection(server)
        connection.holders += 1
        try:
            return connection, await request(connection)
        except (SessionLost, HeadersRefused) as error:
            refusal = error
        except ServerError as error:
            return connection, error
        finally:
            connection.holders -= 1
            connection.used_at = time.monotonic()
            _close_idle()
    return connection, refusal


async def refresh(server: Server, *, restart: bool = False) -> str:
    """List the server's tools and store them, or store and return why that failed."""
    began = timezone.now()
    for kept in _connections:
        if restart and kept.server.toolset_id == server.toolset_id and not kept.is_starting:
            kept.retire()
    connection, answer = await ask(server, lambda kept: kept.list_tools())
    problem, tools = (str(answer), None) if isinstance(answer, ServerError) else ("", answer)
    await db(record, Observation(server, began, problem, connection.stderr.lines(), tools))
    return problem


def give_up_starting(toolset_id: str) -> None:
    for kept in _connections:
        if kept.server.toolset_id == toolset_id and kept.is_starting and not kept.holders:
            kept.close()


async def probe(server: Server) -> None:
    """Refresh, unless a request is under way: some servers answer nothing meanwhile, and would seem to be down."""
    if not any(kept.is_busy for kept in _open_to(server)):
        await refresh(server)


async def try_out(server: Server) -> Observation:
    """List the tools of a server that no saved toolset names yet, and close it again."""
    began = timezone.now()
    connection = (await import_in_thread("toolsets.mcp.connection")).Connection(server, on_tools_changed=lambda: None)
    try:
        return Observation(server, began, "", [], await connection.list_tools())
    except ServerError as error:
        return Observation(server, began, str(error), connection.stderr.lines())
    finally:
        connection.close()
        await connection.owner


def retire_outdated() -> None:
    """A sweep: let go of what is idle, and of the servers whose toolset or credentials have changed in any process."""
    if kept := [connection for connection in list(_connections) if not connection.retired]:
        toolsets = StoredToolset.objects.in_bulk({connection.server.toolset_id for connection in kept})
        servers = {toolset_id: toolset.server for toolset_id, toolset in toolsets.items()}
        users = {connection.server.user_id for connection in kept} - {None}
        current: dict[tuple[str, int | None], Server] = {
            (toolset_id, None): server for toolset_id, server in servers.items()
        } | {
            (each.toolset_id, each.user_id): servers[each.toolset_id].for_user(each.user_id, each.secrets)
            for each in UserConnection.objects.filter(toolset__in=servers, user__in=users)
        }
        for connection in kept:
            if connection.server != current.get((connection.server.toolset_id, connection.server.user_id)):
                the_loop().call_soon_threadsafe(connection.retire)
        the_loop().call_soon_threadsafe(_close_idle)


async def close_all() -> None:
    for connection in _connections:
        connection.close()
    await asyncio.gather(*(connection.owner for connection in _connections))


def relist_soon(server: Server) -> None:
    """After a pause, so that a burst of notices costs one listing."""

    async def relist() -> None:
        await asyncio.sleep(RELIST_DELAY_SECONDS)
        _relisting.discard(server.toolset_id)
        if _open_to(server):
            await refresh_for_everyone(server)

    if server.toolset_id not in _relisting:
        _relisting.add(server.toolset_id)
        spawn(relist())


async def refresh_for_everyone(server: Server) -> None:
    """What one user's account is offered may be private, so it is never what is stored."""
    if not server.is_per_user:
        await refresh(server)
    elif toolset := await db(StoredToolset.objects.filter(pk=server.toolset_id).first):
        await refresh(await db(server_for_listing, toolset))


async def _connection(server: Server) -> "Connection":
    connect = (await import_in_thread("toolsets.mcp.connection")).Connection
    kept = _open_to(server)
    one_at_a_time = server.toolset_id in elicitation.needing_one_call_at_a_time
    if free := next((each for each in kept if not (one_at_a_time and each.holders)), None):
        return free
    connection = connect(server, on_tools_changed=partial(relist_soon, server))
    connection.is_spare = bool(kept) or server.user_id is not None
    _connections.append(connection)
    connection.owner.add_done_callback(lambda _: _connections.remove(connection))
    return connection


def _open_to(server: Server) -> list["Connection"]:
    return [kept for kept in _connections if kept.server == server and not kept.retired]


def _close_idle() -> None:
    idle = [kept for kept in _connections if kept.is_spare and not (kept.holders or kept.retired)]
    for place, kept in enumerate(sorted(idle, key=lambda kept: -kept.used_at)):
        if place >= MAX_IDLE or time.monotonic() - kept.used_at > IDLE_SECONDS:
            kept.retire()
