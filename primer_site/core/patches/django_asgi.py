"""Django under ASGI, on a fixed pool of threads.

Django's own handler starts a thread and a database connection for each request, and keeps both while it waits.
"""

import asyncio
import logging
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.db import close_old_connections, reset_queries
from django.http import HttpResponseBase

from primer_site.core.accounts.open_logins import Login, answer_while_logged_in, login_of
from primer_site.core.api.errors import error_response, outage_behind
from primer_site.core.db.sqlite3 import writer_queue
from primer_site.core.files import disk_space
from primer_site.core.web.deferred_response import DeferredResponse

logger = logging.getLogger(__name__)
# WhiteNoise's files are small, and reading one whole is fine.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")
warnings.filterwarnings("ignore", "No directory at")

VIEW_THREADS = 8


class Handler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self.threads = ThreadPoolExecutor(VIEW_THREADS, thread_name_prefix="view")

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return
        except OSError as error:
            full = disk_space.refuse(error)
            await self.send_response(error_response(full.status, full.code, full.detail), send)
            return
        with suppress(RequestAborted), body:
            loop = asyncio.get_running_loop()
            request, response = self.create_request(scope, body)
            login = None
            if request is not None:
                response, login = await loop.run_in_executor(self.threads, self.respond, request)
            assert response is not None
            try:
                if not _takes_time(response):
                    await self.send_response(response, send)
                elif login:
                    answer = partial(self.send_while_connected, response, receive)
                    await answer_while_logged_in(login, send, answer, self.send_logged_out)
                else:
                    await self.send_while_connected(response, receive, send)
            finally:
                self.threads.submit(response.close)

    def respond(self, request: ASGIRequest) -> tuple[HttpResponseBase, Login | None]:
        if "\x00" in request.path or "%00" in request.META["QUERY_STRING"]:
            return error_response(400, "null_character", "The address holds a NUL character."), None
        writer_queue.client.set(hash((request.headers.get("Authorization"), request.headers.get("Cookie"))))
        reset_queries()
        close_old_connections()
        response = self.get_response(request)
        return response, login_of(request) if _takes_time(response) else None

    async def send_logged_out(self, send: Any) -> None:
        await self.send_response(error_response(401, "not_authenticated", "The login is no longer valid."), send)

    async def send_while_connected(self, response: HttpResponseBase, receive: Any, send: Any) -> None:
        sending, hung_up = asyncio.create_task(self.send_late(response, send)), asyncio.create_task(receive())
        try:
            await asyncio.wait([sending, hung_up], return_when=asyncio.FIRST_COMPLETED)
            if sending.done():
                sending.result()
        finally:
            sending.cancel()
            hung_up.cancel()

    async def send_late(self, response: HttpResponseBase, send: Any) -> None:
        if isinstance(response, DeferredResponse):
            try:
                response = await response.resolve()
            except Exception as error:
                if not (outage := outage_behind(error)):
                    logger.exception("A late response failed")
                response = error_response(*outage or (500, "error", "The server failed while waiting for the answer."))
        await self.send_response(response, send)


def _takes_time(response: HttpResponseBase) -> bool:
    return isinstance(response, DeferredResponse) or response.streaming
