"""The socket that keeps the Inbox and its count live."""

import asyncio
from contextlib import AsyncExitStack

from django.urls import path

from agents.runs.pages.cards import inbox_count
from agents.runs.state import announcements
from primer_site.core.models import User
from primer_site.core.runtime import news
from primer_site.core.runtime.event_loop import db, the_loop
from primer_site.core.server.sockets import LoggedInConsumer

GATHER_SECONDS = 0.25


class InboxConsumer(LoggedInConsumer):
    """Sends the count at once, and again after each change to an item that the person can see."""

    def may_connect(self, user: User) -> bool:
        # This is asked again whenever the user's role or groups change.
        the_loop().call_soon_threadsafe(self.changed.set)
        return True

    async def connect(self) -> None:
        self.changed = asyncio.Event()
        await super().connect()

    async def open(self) -> None:
        while True:
            topics = announcements.topics_for(self.user)
            async with AsyncExitStack() as stack:
                for topic in topics:
                    await stack.enter_async_context(news.listening(topic, lambda event: self.changed.set()))
                while topics == announcements.topics_for(self.user):
                    self.changed.clear()
                    await self.send_frame({"type": "count", "count": await db(inbox_count, self.user)})
                    await asyncio.sleep(GATHER_SECONDS)
                    await self.changed.wait()


routes = [path("ws/v1/inbox/", InboxConsumer.as_asgi())]
