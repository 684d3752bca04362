"""What every socket shares: the API's logins, a check of the origin, and JSON frames."""

import asyncio
import json
import logging
from collections.abc import Coroutine
from typing import Any

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import parse_cookie

from primer_site.core.accounts import open_logins
from primer_site.core.accounts.tokens import bearer_of, find_token
from primer_site.core.errors import Refusal, words_of
from primer_site.core.models import User
from primer_site.core.runtime.event_loop import db, spawn
from primer_site.core.server.origins import is_own_origin

logger = logging.getLogger(__name__)

# Close codes. A client should connect again only after the last.
LOGGED_OUT, GONE, BAD_REQUEST, TRY_AGAIN = 4401, 4404, 4400, 4503


class LoggedInConsumer(AsyncWebsocketConsumer):
    # News comes through the process's one standing channel.
    channel_layer_alias = None
    user: User
    login: open_logins.Login
    tasks: tuple[asyncio.Task[None], ...] = ()

    def may_connect(self, user: User) -> bool:
        """On a database thread."""
        return True

    def open(self) -> Coroutine[Any, Any, None]:
        """What sends the frames. It is cancelled when the socket closes."""
        raise NotImplementedError

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels would first hop to a thread to close database connections, of which a consumer holds none.
        await getattr(self, get_handler_name(message))(message)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            for task in self.tasks:
                task.cancel()

    async def connect(self) -> None:
        if not (self._origin_is_ours() and await db(self._admit)):
            await self.close()
            return
        await self.accept()
        try:
            self.tasks = (spawn(self._serve(self.open())), spawn(self._watch_login()))
        except ValidationError as error:
            await self.send_error("invalid", words_of(error))
            await self.close(BAD_REQUEST)

    async def send_frame(self, frame: dict[str, Any]) -> None:
        await self.base_send({"type": "websocket.send", "text": json.dumps(frame, ensure_ascii=False)})

    async def send_error(self, code: str, detail: str, **more: Any) -> None:
        await self.send_frame({"type": "error", "code": code, "detail": detail, **more})

    def user_now(self) -> User:
        """The user as the database has them, if their login still holds."""
        if (user := self.login.user_now()) is None:
            raise PermissionDenied("The login is no longer valid.")
        return user

    def _header(self, name: bytes) -> str:
        return next((value.decode("latin-1") for key, value in self.scope["headers"] if key == name), "")

    def _origin_is_ours(self) -> bool:
        """Browsers always name the origin, and send cookies to any."""
        origin = self._header(b"origin")
        return not origin or is_own_origin(origin, self._header(b"host"))

    def _admit(self) -> bool:
        if bearer := bearer_of(self._header(b"authorization")):
            if (token := find_token(bearer)) is None:
                return False
            self.user, self.login = token.user, open_logins.Login(token.user.pk, token_id=token.pk)
        else:
            session_key = parse_cookie(self._header(b"cookie")).get(settings.SESSION_COOKIE_NAME)
            if (user := open_logins.user_of_session(session_key)) is None:
                return False
            self.user, self.login = user, open_logins.Login(user.pk, session_key=session_key)
        return self.may_connect(self.user)

    async def _serve(self, frames: Coroutine[Any, Any, None]) -> None:
        try:
            await frames
        except Refusal as refusal:
            await self.send_error(refusal.code, refusal.detail)
            await self.close(GONE)
        except Exception:
            logger.exception("A socket failed")
            await self.close(TRY_AGAIN)

    async def _watch_login(self) -> None:
        await open_logins.until_ended(self.user.pk, self._admit)
        self.tasks[0].cancel()
        await self.close(LOGGED_OUT)


class NoSuchSocket(AsyncWebsocketConsumer):
    channel_layer_alias = None

    async def connect(self) -> None:
        await self.close()
