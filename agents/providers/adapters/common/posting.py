"""Posting a request, and reading its stream as JSON events. It uses aiohttp directly, for speed."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress

import aiohttp

from agents.providers.adapters.common.request import Json, with_extras
from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError
from agents.providers.json_codec import decode, encode
from agents.providers.transport import http
from agents.providers.transport.failures import Broken
from agents.providers.transport.signing_in import headers_for

MAX_LINE_BYTES = 16 * 2**20
# The response's last bytes follow its last event at once. Reading them lets the connection be used again.
LAST_BYTES_SECONDS = 0.05
LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")


class EventReader:
    """Server-sent events, from blocks of bytes that may end anywhere."""

    # What stands before an event's JSON on its line.
    prefix = b"data:"

    def __init__(self) -> None:
        self.rest = bytearray()
        self.unfinished = b""
        self.done = False

    def feed(self, block: bytes) -> list[Json]:
        if self.done:
            return []
        lines = block.split(b"\n")
        if self.rest and len(lines) > 1:
            lines[0] = bytes(self.rest) + lines[0]
            self.rest.clear()
        self.rest += lines.pop()
        if len(self.rest) + len(self.unfinished) > MAX_LINE_BYTES:
            raise ModelError("answer_too_large", f"The server sent an event of over {MAX_LINE_BYTES // 2**20} MB.")
        batch, prefix = [], self.prefix
        for line in lines:
            if line and line.startswith(prefix):
                data = self.unfinished + line[len(prefix) :]
                try:
                    # Gateways keep a connection alive with a null, or with a comment where the data should be.
                    if (event := decode(data)) is not None:
                        batch.append(event)
                    self.unfinished = b""
                    if isinstance(event, dict) and event.get("type") in LAST_EVENTS:
                        self.done = True
                        break
                except (ValueError, RecursionError):
                    if data.strip() == b"[DONE]":
                        self.done = True
                        break
                    # An event's data may go on in the next line.
                    self.unfinished = b"" if data.lstrip().startswith(b":") else data.strip()
            elif self.unfinished and not line.strip():
                batch.append({"error": f"an event that is not JSON: {self.unfinished[:200].decode(errors='replace')}"})
                self.unfinished = b""
            elif line.startswith(b"error:"):
                # llama.cpp's older way to fail inside a stream.
                batch.append({"error": line[6:].decode(errors="replace")})
        return batch


class LineReader(EventReader):
    """One JSON value a line."""

    prefix = b""


async def post(
    endpoint: Endpoint, url: str, body: Json, reader: type[EventReader] = EventReader
) -> AsyncGenerator[list[Json], None]:
    """The events, in the batches in which they arrive."""
    headers = await headers_for(endpoint, Accept="text/event-stream")
    async with http.send(endpoint, url, headers, encode(with_extras(body, endpoint.extra_body))) as response:
        if response.content_type == "text/html":
            raise ModelError("not_an_api", "The server sent a web page.")
        if response.content_type == "application/json" and reader is EventReader:
            yield _whole_answer(await http.read(response))
            return
        events = reader()
        while not events.done and (block := await response.content.readany()):
            if batch := events.feed(block):
                yield batch
        if batch := events.feed(b"\n"):
            yield batch
        await _drain(response)


def _whole_answer(body: bytes) -> list[Json]:
    """Of a server that does not stream."""
    try:
        answer = decode(body)
    except (ValueError, RecursionError):
        raise Broken("The server's answer is not JSON.") from None
    return answer if isinstance(answer, list) else [answer]


async def _drain(response: aiohttp.ClientResponse) -> None:
    if not response.content.is_eof():
        with suppress(TimeoutError):
            await asyncio.wait_for(response.content.wait_eof(), LAST_BYTES_SECONDS)
