"""Ending sockets, streams and waiting requests as soon as the token or login that opened them stops holding."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user
from django.db import InterfaceError, OperationalError
from django.db.models.functions import Now
from django.http import HttpRequest

from primer_site.core.db import fast_rows
from primer_site.core.models import ApiToken, User
from primer_site.core.runtime import news
from primer_site.core.runtime.event_loop import db, spawn

TOPIC = "logins"
# How often to poll the database. Events can be lost, and a command's never reach an embedded server.
POLL_SECONDS = 1
# Longer than any transaction, so that a change is seen however late it commits.
LOOK_BACK = timedelta(minutes=1)
# For what ends with no change to the user, such as a login that expires.
FULL_CHECK_SECONDS = 30


@dataclass(frozen=True)
class Login:
    """The token or the session that a connection came with."""

    user_id: int
    token_id: str | None = None
    session_key: str | None = None

    def user_now(self) -> User | None:
        """The user, or None once the token or session is no longer valid."""
        if self.token_id is None:
            return user_of_session(self.session_key)
        token = fast_rows.get(ApiToken, self.token_id)
        if token is None or token.has_expired or (user := fast_rows.get(User, self.user_id)) is None:
            return None
        return user.limited_by(token.limit) if user.is_active and not user.has_lapsed else None


def login_of(request: HttpRequest) -> Login | None:
    """For a request that a view has answered."""
    user, token = getattr(request, "user", None), getattr(request, "auth", None)
    if not isinstance(user, User):
        return None
    return Login(user.pk, token_id=token.pk) if token else Login(user.pk, session_key=request.session.session_key)


def user_of_session(session_key: str | None) -> User | None:
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    user = get_user(request)
    return user if isinstance(user, User) and not user.has_lapsed else None


def check_again(*users: User) -> None:
    """Have the users' open connections check their logins and rights. Call it in the transaction that changes them."""
    User.objects.filter(pk__in=[user.pk for user in users]).update(access_changed_at=Now())
    news.publish(TOPIC, {"type": "changed"})


class Watcher:
    """One query tells a process which of its connections must check their login."""

    def __init__(self) -> None:
        self.connections: dict[int, set[asyncio.Event]] = {}
        self.recent_changes: dict[int, datetime | None] = {}
        spawn(self.poll())

    async def poll(self) -> None:
        heard = asyncio.Event()
        async with news.listening(TOPIC, lambda event: heard.set()):
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(heard.wait(), POLL_SECONDS)
                heard.clear()
                if self.connections:
                    with suppress(OperationalError, InterfaceError):
                        self.wake(await db(_recent_changes))

    def wake(self, changes: dict[int, datetime | None]) -> None:
        for user_id, _ in changes.items() - self.recent_changes.items():
            for changed in self.connections.get(user_id, ()):
                changed.set()
        self.recent_changes = changes


_watcher = cache(Watcher)


def _recent_changes() -> dict[int, datetime | None]:
    changed = User.objects.filter(access_changed_at__gt=Now() - LOOK_BACK).order_by()
    return dict(changed.values_list("pk", "access_changed_at"))


async def until_ended(user_id: int, holds: Callable[[], object]) -> None:
    """Returns once `holds`, which runs on a database thread, gives something false."""
    watcher, changed = _watcher(), asyncio.Event()
    watcher.connections.setdefault(user_id, set()).add(changed)
    if user_id in watcher.recent_changes:
        # The change may have come after this connection logged in.
        changed.set()
    try:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), FULL_CHECK_SECONDS)
            changed.clear()
            try:
                if not await db(holds):
                    return
            except (OperationalError, InterfaceError):
                await asyncio.sleep(POLL_SECONDS)
                changed.set()
    finally:
        watcher.connections[user_id].discard(changed)
        if not watcher.connections[user_id]:
            del watcher.connections[user_id]


async def answer_while_logged_in(
    login: Login,
    send: Any,
    answer: Callable[[Any], Coroutine[Any, Any, None]],
    refuse: Callable[[Any], Awaitable[None]],
) -> None:
    """Both functions take ASGI's `send`. An answer that has begun cannot be refused, so it is left unfinished."""
    has_begun = False

    async def send_part(message: dict[str, Any]) -> None:
        nonlocal has_begun
        has_begun = True
        await send(message)

    answering = asyncio.create_task(answer(send_part))
    ended = asyncio.create_task(until_ended(login.user_id, login.user_now))
    try:
        await asyncio.wait([answering, ended], return_when=asyncio.FIRST_COMPLETED)
    finally:
        answering.cancel()
        ended.cancel()
    if answering.done():
        answering.result()
    elif not has_begun:
        await refuse(send)
