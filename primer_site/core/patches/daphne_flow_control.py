"""Flow control, which Daphne lacks: it keeps all that a client has not read, and all that a client has sent."""

import asyncio
from typing import Any

from daphne import ws_protocol

# A client that takes nothing for this long is dropped.
STALL_SECONDS = 120
MAX_UNHANDLED_FRAMES = 4


class Backpressure:
    """A Twisted producer. The transport pauses it past 64 KB unsent, and resumes it once all is sent."""

    def __init__(self, transport: Any) -> None:
        self.transport = transport
        self.may_send = asyncio.Event()
        self.may_send.set()

    def pauseProducing(self) -> None:
        self.may_send.clear()

    def resumeProducing(self) -> None:
        self.may_send.set()

    stopProducing = resumeProducing

    async def wait_for_client(self) -> None:
        if self.may_send.is_set():
            return
        try:
            await asyncio.wait_for(self.may_send.wait(), STALL_SECONDS)
        except TimeoutError:
            self.transport.abortConnection()
            await self.may_send.wait()


class Socket(ws_protocol.WebSocketProtocol):
    def onConnect(self, request: Any) -> Any:
        self.backpressure = Backpressure(self.transport)
        # The producer so far is the HTTP connection that was upgraded.
        self.transport.unregisterProducer()
        self.registerProducer(self.backpressure, streaming=True)
        return super().onConnect(request)

    def onMessage(self, payload: bytes, isBinary: bool) -> None:
        super().onMessage(payload, isBinary)
        if self.application_queue.qsize() >= MAX_UNHANDLED_FRAMES:
            self.transport.pauseProducing()

    def read_on(self) -> None:
        """Called as the application takes each frame."""
        if self.application_queue.qsize() == MAX_UNHANDLED_FRAMES - 1:
            self.transport.resumeProducing()

    def serverSend(self, content: Any, binary: bool = False) -> None:
        # A sender that was paused may wake after the closing handshake has begun.
        if self.state != self.STATE_CLOSING:
            super().serverSend(content, binary)
