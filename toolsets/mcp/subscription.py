"""From revision 2026-07-28, a server says that its tools have changed only to a client that listens."""

import time
from collections.abc import Callable
from contextlib import suppress

import anyio
from mcp import ClientSession
from mcp.client.subscriptions import listen

FIRST_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 60


def is_offered(session: ClientSession) -> bool:
    tools = session.discover_result and session.discover_result.capabilities.tools
    return bool(tools and tools.list_changed)


async def listen_for_changes(session: ClientSession, on_listening: Callable[[], None]) -> None:
    """Keep a subscription open. Its notices reach the session's message handler. None is replayed after a break."""
    pause = FIRST_PAUSE_SECONDS
    while True:
        began = time.monotonic()
        # Whatever ends it, calls go on, and a listing that has aged is still read again.
        with suppress(Exception):
            async with listen(session, tools_list_changed=True) as subscription:
                on_listening()
                if not subscription.honored.tools_list_changed:
                    return
                async for _ in subscription:
                    pass
        if time.monotonic() - began > pause:
            pause = FIRST_PAUSE_SECONDS
        await anyio.sleep(pause)
        pause = min(pause * 2, LONGEST_PAUSE_SECONDS)
