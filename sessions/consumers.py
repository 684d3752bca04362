import asyncio
from contextlib import AsyncExitStack
from typing import Any

from django.urls import path

from agents.runs.live.consumers import TranscriptConsumer
from agents.runs.sending import Sent
from primer_site.core.models import Role, User
from primer_site.core.runtime import news
from primer_site.core.server.sockets import LoggedInConsumer
from sessions.actions import send_message
from sessions.models import SESSION
from sessions.status import OPERATORS_TOPIC, sessions_topic

GATHER_SECONDS = 0.5


class SessionConsumer(TranscriptConsumer):
    kind = SESSION

    def send_message(self, sender: User, content: str, client_id: str, output_schema: Any = None) -> Sent:
        return send_message(self.transcript_id, sender, content, client_id, output_schema)


class SessionListConsumer(LoggedInConsumer):
    """Says `changed` once it listens, and again after each change to a session that the person can see."""

    async def open(self) -> None:
        changed = asyncio.Event()
        topics = [sessions_topic(self.user.pk), *([OPERATORS_TOPIC] if self.user.has_role(Role.OPERATOR) else [])]
        async with AsyncExitStack() as stack:
            for topic in topics:
                await stack.enter_async_context(news.listening(topic, lambda event: changed.set()))
            while True:
                changed.clear()
                await self.send_frame({"type": "changed"})
                await asyncio.sleep(GATHER_SECONDS)
                await changed.wait()


routes = [
    path("ws/v1/sessions/", SessionListConsumer.as_asgi()),
    path("ws/v1/sessions/<slug:pk>/", SessionConsumer.as_asgi()),
]
