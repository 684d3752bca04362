"""News between processes, over the channel layer. It may be lost, so it never carries the only copy of anything.

A process has one standing channel, and joins a topic's group while somebody in it listens. Listeners are plain
functions, called on the loop in the order of publishing.
"""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeVar

from channels.layers import get_channel_layer
from django.db import transaction

from primer_site.core.ids import new_id
from primer_site.core.registry import Registry
from primer_site.core.runtime.event_loop import spawn, the_loop

T = TypeVar("T")
Event = dict[str, Any]
Listener = Callable[[Event], None]
logger = logging.getLogger(__name__)

TICK_SECONDS = 1
JOIN_SECONDS = 2
SILENCE_SECONDS = 3
OUTBOX_LIMIT = 50_000
# Every listener gets this while the layer is away, and after. It should read the database again.
MISSED: Event = {"type": "missed"}

# The topic that reaches this process alone, and what it does with each type of event sent there.
address = new_id("process", 16)
handlers: Registry[Listener] = Registry()


class Hub:
    def __init__(self) -> None:
        self.layer = get_channel_layer()
        self.channel = ""
        self.listeners: dict[str, set[Listener]] = {address: {self.handle}}
        self.unjoined = {address}
        self.outbox: deque[tuple[str, Event]] = deque(maxlen=OUTBOX_LIMIT)
        self.sender: asyncio.Task[None] | None = None
        self.last_tick = 0
        self.connected = spawn(self.connect())
        spawn(self.tick())
        spawn(self.watch_for_silence())

    async def connect(self) -> None:
        try:
            if not self.channel:
                self.channel = await self.layer.new_channel()
                spawn(self.receive())
            for topic in list(self.unjoined):
                await self.layer.group_add(topic, self.channel)
                self.unjoined.discard(topic)
        except Exception as error:
            logger.warning("The channel layer cannot be reached: %s", error)

    async def tick(self) -> None:
        """Send numbered ticks to this process through the layer. A missing number means that events were lost."""
        number = 0
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if self.unjoined:
                await self.connect()
                number += 1
            number += 1
            self.post(address, {"type": "tick", "number": number})

    async def watch_for_silence(self) -> None:
        while True:
            heard = self.last_tick
            await asyncio.sleep(SILENCE_SECONDS)
            if self.last_tick == heard:
                self.tell_all_missed()

    def tell_all_missed(self) -> None:
        for topic in list(self.listeners):
            self.tell(topic, MISSED)

    def handle(self, event: Event) -> None:
        if event["type"] == "tick":
            expected, self.last_tick = self.last_tick + 1, event["number"]
            if event["number"] != expected:
                self.tell_all_missed()
        elif handler := handlers.get(event["type"]):
            handler(event)

    async def receive(self) -> None:
        while True:
            message = await self.layer.receive(self.channel)
            for event in message["events"]:
                self.tell(message["topic"], event)

    def tell(self, topic: str, event: Event) -> None:
        for listener in list(self.listeners.get(topic, ())):
            try:
                listener(event)
            except Exception:
                logger.exception("A listener of %s failed", topic)

    def post(self, topic: str, event: Event) -> None:
        self.outbox.append((topic, event))
        if self.sender is None or self.sender.done():
            self.sender = spawn(self.send())

    async def send(self) -> None:
        while self.outbox:
            sends = [
                (topic, {"type": "news", "topic": topic, "events": [event for _, event in posts]})
                for topic, posts in groupby(self.outbox, key=itemgetter(0))
            ]
            self.outbox.clear()
            try:
                await self.layer.send_to_groups(sends)
            except Exception as error:
                self.outbox.clear()
                logger.warning("The channel layer did not take some news: %s", error)

    async def join(self, topic: str, listener: Listener) -> None:
        self.listeners.setdefault(topic, set()).add(listener)
        try:
            # A layer that hangs must not keep a socket from what the database has.
            async with asyncio.timeout(JOIN_SECONDS):
                await asyncio.shield(self.connected)
                await self.layer.group_add(topic, self.channel)
        except Exception:
            self.unjoined.add(topic)

    async def leave(self, topic: str) -> None:
        if topic not in self.listeners:
            self.unjoined.discard(topic)
            with suppress(Exception):
                await self.layer.group_discard(topic, self.channel)


_hub: Hub | None = None


def hub() -> Hub:
    global _hub
    _hub = _hub or Hub()
    return _hub


async def start() -> None:
    await hub().connected


def post(topic: str, event: Event) -> None:
    """Publish from the loop."""
    hub().post(topic, event)


def publish(topic: str, *events: Event) -> None:
    """Publish from a database thread, once the present transaction has committed."""

    def post_all() -> None:
        for event in events:
            post(topic, event)

    transaction.on_commit(partial(the_loop().call_soon_threadsafe, post_all), robust=True)


@asynccontextmanager
async def listening(topic: str, listener: Listener) -> AsyncIterator[None]:
    try:
        await hub().join(topic, listener)
        yield
    finally:
        hub().listeners[topic].discard(listener)
        if not hub().listeners[topic]:
            del hub().listeners[topic]
            spawn(hub().leave(topic))


async def wait_until(
    read: Callable[[], Awaitable[T]], done: Callable[[T], bool], topic: str, seconds: float, about: str
) -> T:
    """Read again at each event of type `about`, until `done` or time is up. Returns the last reading."""
    changed = asyncio.Event()
    loop = asyncio.get_running_loop()
    deadline = loop.time() + seconds
    async with listening(topic, lambda event: changed.set() if event["type"] in (about, "missed") else None):
        while not done(value := await read()) and (left := deadline - loop.time()) > 0:
            # A publisher may die between its commit and its news.
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), min(left, 2))
            changed.clear()
    return value
