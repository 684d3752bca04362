"""A bound on request bodies, which holds before anyone has logged in.

Left alone, Daphne takes a body of any size, parses it if it is a form, and then copies all of it into memory.
"""

import asyncio
from io import BytesIO
from typing import IO, Any

from daphne import http_protocol, server

from primer_site.core.api_errors import error_response

MAX_BODY_BYTES = 64 * 2**20
BLOCK_BYTES = 2**20
# Many clients read the answer only once they have sent everything, so what follows a refusal is taken and dropped.
LINGER_SECONDS = 10
STORED_BODY = "primer.stored_body"


class BoundedRequest(http_protocol.WebRequest):
    content: IO[bytes]
    stored_body: IO[bytes] | None = None
    size = 0
    refused = False

    def gotLength(self, length: int | None) -> None:
        too_large = length is not None and length > MAX_BODY_BYTES
        super().gotLength(0 if too_large else length)
        if too_large:
            self.requestHeaders.removeHeader(b"Expect")
            self.refuse()

    def handleContentChunk(self, data: bytes) -> None:
        self.size += len(data)
        if self.size > MAX_BODY_BYTES and not self.refused:
            self.refuse()
        if not self.refused:
            super().handleContentChunk(data)

    def refuse(self) -> None:
        self.refused = True
        response = error_response(413, "too_large", f"No request may hold more than {MAX_BODY_BYTES // 2**20} MB.")
        response["Content-Length"], response["Connection"] = len(response.content), "close"
        self.channel.write(b"HTTP/1.1 413 Content Too Large\r\n" + response.serialize())
        server.twisted_loop.call_later(LINGER_SECONDS, self.channel.transport.loseConnection)

    def requestReceived(self, command: bytes, path: bytes, version: bytes) -> None:
        if self.refused:
            self.channel.loseConnection()
            return
        if self.size:
            # Django reads a body that came in chunks as empty unless it is told the length.
            self.requestHeaders.setRawHeaders(b"Content-Length", [str(self.size)])
        if self.size > BLOCK_BYTES:
            self.stored_body, self.content = self.content, BytesIO()
        self._parsePOSTFormSubmission = False
        super().requestReceived(command, path, version)

    def cut_if_unfinished(self, application: object) -> None:
        """Daphne would leave the client waiting for the rest of a response that the application gave up."""
        if self._response_started and not self.finished and self.channel:
            self.channel.transport.abortConnection()


class Server(server.Server):
    """A large body stays in its temporary file until the application asks for it."""

    def __init__(self, application: Any, **options: Any) -> None:
        super().__init__(_with_stored_body(application), request_buffer_size=BLOCK_BYTES, **options)
        # Daphne has no setting for the class.
        http_protocol.WebRequest = BoundedRequest

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        if body := getattr(protocol, "stored_body", None):
            scope[STORED_BODY] = body
        queue = super().create_application(protocol, scope)
        if isinstance(protocol, BoundedRequest):
            self.connections[protocol]["application_instance"].add_done_callback(protocol.cut_if_unfinished)
        return queue


def _with_stored_body(application: Any) -> Any:
    async def serve(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if (body := scope.pop(STORED_BODY, None)) is None:
            await application(scope, receive, send)
            return

        async def receive_block() -> Any:
            if not body.closed and (block := await asyncio.to_thread(body.read, BLOCK_BYTES)):
                return {"type": "http.request", "body": block, "more_body": True}
            body.close()
            # Daphne's own message, of an empty body, ends this one.
            return await receive()

        with body:
            body.seek(0)
            await application(scope, receive_block, send)

    return serve
