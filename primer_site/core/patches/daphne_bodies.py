"""A bound on request bodies, which holds before anyone has logged in.

Left alone, Daphne takes a body of any size, parses it if it is a form, and then copies all of it into memory.
"""

import asyncio
from contextlib import suppress
from functools import partial
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO, Any

from daphne import http_protocol, server, ws_protocol

from primer_site.core.api.errors import error_response
from primer_site.core.errors import Refusal, TooLarge
from primer_site.core.files import disk_space
from primer_site.core.patches.daphne_flow_control import Backpressure, Socket

MAX_BODY_BYTES = 64 * 2**20
BLOCK_BYTES = 2**20
# Many clients read the answer only once they have sent everything, so what follows a refusal is taken and dropped.
LINGER_SECONDS = 10
CONNECTION = "primer.connection"
TOO_LARGE = TooLarge(f"No request may hold more than {MAX_BODY_BYTES // 2**20} MB.")


class BoundedRequest(http_protocol.WebRequest):
    content: IO[bytes]
    stored_body: IO[bytes] | None = None
    backpressure: Backpressure
    size = 0
    refused = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, parsePOSTFormSubmission=False, **kwargs)

    def gotLength(self, length: int | None) -> None:
        super().gotLength(0)
        if length is not None and length > MAX_BODY_BYTES:
            self.requestHeaders.removeHeader(b"Expect")
            self.refuse(TOO_LARGE)

    def handleContentChunk(self, data: bytes) -> None:
        self.size += len(data)
        if self.size > MAX_BODY_BYTES and not self.refused:
            self.refuse(TOO_LARGE)
        if self.refused:
            return
        try:
            if self.size > BLOCK_BYTES and isinstance(self.content, BytesIO):
                data, self.content = self.content.getvalue() + data, TemporaryFile()  # noqa: SIM115
            self.content.write(data)
            self.content.flush()
        except OSError as error:
            self.refuse(disk_space.refuse(error))

    def refuse(self, refusal: Refusal) -> None:
        self.refused = True
        # Its file must not hold on to the disk, and closing it may fail as writing did.
        with suppress(OSError):
            self.content.close()
        self.content = BytesIO()
        response = error_response(refusal.status, refusal.code, refusal.detail)
        response["Content-Length"], response["Connection"] = len(response.content), "close"
        self.channel.write(f"HTTP/1.1 {refusal.status} {response.reason_phrase}\r\n".encode() + response.serialize())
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
        super().requestReceived(command, path, version)

    def finish(self) -> None:
        if self.producer and self.channel:
            self.unregisterProducer()
        super().finish()

    def cut_if_unfinished(self, application: object) -> None:
        """Daphne would leave the client waiting for the rest of a response that the application gave up."""
        if self._response_started and not self.finished and self.channel:
            self.channel.transport.abortConnection()


class Server(server.Server):
    """A large body stays in its temporary file until the application asks for it, and sending waits for the client."""

    def __init__(self, application: Any, **options: Any) -> None:
        super().__init__(_with_bounded_input(application), request_buffer_size=BLOCK_BYTES, **options)
        # Daphne has no settings for the classes.
        http_protocol.WebRequest = BoundedRequest
        ws_protocol.WebSocketFactory.protocol = Socket

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        queue = super().create_application(protocol, scope | {CONNECTION: protocol})
        if isinstance(protocol, BoundedRequest):
            protocol.backpressure = Backpressure(protocol.channel.transport)
            protocol.registerProducer(protocol.backpressure, streaming=True)
            self.connections[protocol]["application_instance"].add_done_callback(protocol.cut_if_unfinished)
        return queue

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        await super().handle_reply(protocol, message)
        if message["type"] == "websocket.send" or message.get("more_body"):
            await protocol.backpressure.wait_for_client()


def _with_bounded_input(application: Any) -> Any:
    async def serve(scope: dict[str, Any], receive: Any, send: Any) -> None:
        connection = scope.pop(CONNECTION)
        if isinstance(connection, Socket):
            await application(scope, partial(_receive_frame, connection, receive), send)
        elif body := connection.stored_body:
            with body:
                body.seek(0)
                await application(scope, partial(_receive_block, body, receive), send)
        else:
            await application(scope, receive, send)

    return serve


async def _receive_frame(socket: Socket, receive: Any) -> Any:
    frame = await receive()
    socket.read_on()
    return frame


async def _receive_block(body: IO[bytes], receive: Any) -> Any:
    if not body.closed and (block := await asyncio.to_thread(body.read, BLOCK_BYTES)):
        return {"type": "http.request", "body": block, "more_body": True}
    body.close()
    # Daphne's own message, of an empty body, ends this one.
    return await receive()
