"""A conversation's frames as server-sent events. An event's id is the seq of the last message that the client has."""

import asyncio
import json
from collections.abc import AsyncIterator

from django.db import InterfaceError, OperationalError

from agents.runs.live.feed import Feed, Frame
from agents.runs.live.viewers import AccessLost, Viewer
from primer_site.core.accounts.open_logins import until_ended
from primer_site.core.api.errors import DATABASE_AWAY
from primer_site.core.errors import Refusal

HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
# Proxies drop a connection that is silent for long.
KEEP_ALIVE_SECONDS = 15
KEEP_ALIVE = ": waiting\n\n"
SILENCE: Frame = {"type": "silence"}


class Frames:
    """Carries a feed's frames to a response, one at a time."""

    def __init__(self) -> None:
        self.queue: asyncio.Queue[Frame | None] = asyncio.Queue()

    async def hand_over(self, frame: Frame) -> None:
        """The feed waits for a slow client, and later reads what it missed from the database."""
        self.queue.put_nowait(frame)
        await self.queue.join()

    def end(self) -> None:
        self.queue.put_nowait(None)

    async def next(self) -> Frame | None:
        """SILENCE when it is time for a keep-alive, and None at the end."""
        try:
            async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                frame = await self.queue.get()
        except TimeoutError:
            return SILENCE
        self.queue.task_done()
        return frame


async def events_of(viewer: Viewer, after: int | None) -> AsyncIterator[str]:
    """Until the client leaves, loses its access, or the conversation is deleted."""
    frames = Frames()
    feed = Feed(viewer.transcript_id, after, frames.hand_over)
    feeding = asyncio.create_task(feed.run())
    watching = asyncio.create_task(until_ended(viewer.login.user_id, viewer.may_read))
    for task in (feeding, watching):
        task.add_done_callback(lambda _: frames.end())
    try:
        while frame := await frames.next():
            if shown := await viewer.view_of(frame):
                yield KEEP_ALIVE if frame is SILENCE else _event(shown, _id_of(shown, feed))
        if feeding.done():
            feeding.result()
        raise AccessLost
    except Refusal as refusal:
        yield _event({"type": "error", "code": refusal.code, "detail": refusal.detail})
    except (OperationalError, InterfaceError):
        yield _event({"type": "error", "code": DATABASE_AWAY[1], "detail": DATABASE_AWAY[2]})
    finally:
        feeding.cancel()
        watching.cancel()


def _id_of(frame: Frame, feed: Feed) -> int | None:
    if frame["type"] == "message":
        return frame["message"]["seq"]
    # A client that named no place must learn where it began, in case it is cut off before any message.
    return feed.first_seq if frame["type"] == "ready" and feed.after is None else None


def _event(frame: Frame, event_id: int | None = None) -> str:
    # As ASCII, since some clients also split lines at U+2028.
    return ("" if event_id is None else f"id: {event_id}\n") + f"data: {json.dumps(frame)}\n\n"
