"""The socket that keeps the Inbox and its count live."""

import asyncio
from contextlib import AsyncExitStack

from django.urls import path

from agents.runs.pages.cards import inbox_count
from agents.runs.state import announcements
from primer_site.core.models import Role
from primer_site.core.runtime import news
from primer_site.core.runtime.event_loop import db
from primer_site.core.server.sockets import LoggedInConsumer

GATHER_SECONDS = 0.25


class InboxConsumer(LoggedInConsumer):
    """Sends the count at once, and again after each change to an item that the person can see."""

    async def open(self) -> None:
        changed = asyncio.Event()
        topics = [announcements.inbox_topic(self.user.pk)]
        if self.user.has_role(Role.OPERATOR):
            topics.append(announcements.OPERATORS_TOPIC)
        async with AsyncExitStack() as stack:
            for topic in topics:
                await stack.enter_async_context(news.listening(topic, lambda event: changed.set()))
            while True:
                changed.clear()
                await self.send_frame({"type": "count", "count": await db(inbox_count, self.user)})
                await asyncio.sleep(GATHER_SECONDS)
                await changed.wait()


routes = [path("ws/v1/inbox/", InboxConsumer.as_asgi())]
