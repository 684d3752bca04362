"""Django under ASGI, on a fixed pool of threads.

Django's own handler starts a thread and a database connection for each request, and keeps both while it waits.
"""

import asyncio
import logging
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.db import InterfaceError, OperationalError, close_old_connections, reset_queries
from django.http import HttpResponseBase

from primer_site.core.api_errors import DATABASE_AWAY, error_response
from primer_site.core.late import LateResponse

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
        with suppress(RequestAborted), await self.read_body(receive) as body:
            loop = asyncio.get_running_loop()
            request, response = self.create_request(scope, body)
            if request is not None:
                response = await loop.run_in_executor(self.threads, self.respond, request)
            assert response is not None
            try:
                if isinstance(response, LateResponse) or response.streaming:
                    await self.send_while_connected(response, receive, send)
                else:
                    await self.send_response(response, send)
            finally:
                self.threads.submit(response.close)

    def respond(self, request: ASGIRequest) -> HttpResponseBase:
        if "\x00" in request.path or "%00" in request.META["QUERY_STRING"]:
            return error_response(400, "null_character", "The address holds a NUL character.")
        reset_queries()
        close_old_connections()
        return self.get_response(request)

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
        if isinstance(response, LateResponse):
            try:
                response = await response.resolve()
            except (OperationalError, InterfaceError):
                response = error_response(*DATABASE_AWAY)
            except Exception:
                logger.exception("A late response failed")
                response = error_response(500, "error", "The server failed while waiting for the answer.")
        await self.send_response(response, send)
