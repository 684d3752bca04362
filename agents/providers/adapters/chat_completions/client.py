"""The adapter for servers that speak OpenAI's chat format. It uses aiohttp directly, for speed."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

import aiohttp

from agents.providers.adapters.chat_completions.assembler import Chunk
from agents.providers.adapters.chat_completions.exchange import exchange
from agents.providers.adapters.chat_completions.quirks import Quirk, known_quirks
from agents.providers.adapters.chat_completions.request import Request, alternating
from agents.providers.adapters.protocol import AdapterEvent
from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError, Prompt, PromptTooLong
from agents.providers.json_codec import decode, encode
from agents.providers.known_models import most_output
from agents.providers.transport import http
from agents.providers.transport.failures import Broken

MAX_LINE_BYTES = 16 * 2**20
# The response's last bytes follow [DONE] at once. Reading them lets the connection be used again.
LAST_BYTES_SECONDS = 0.05


def stream(endpoint: Endpoint, prompt: Prompt) -> AsyncGenerator[AdapterEvent, None]:
    return exchange(_chunks, endpoint, prompt)


async def _chunks(endpoint: Endpoint, request: Request) -> AsyncGenerator[list[Chunk], None]:
    headers = {"Content-Type": "application/json", "Accept": "text/event-stream"}
    if endpoint.api_key:
        headers["Authorization"] = f"Bearer {endpoint.api_key}"
    if endpoint.kind.name == "openai" and (cap := request.body.get("max_tokens")):
        # An agent's cap is for a whole turn, and OpenAI refuses one above what the model can write in one answer.
        request.body["max_tokens"] = min(cap, await asyncio.to_thread(most_output, "openai", endpoint.model) or cap)
    known = known_quirks(endpoint)
    quirks = known | ({Quirk.NO_STREAM_OPTIONS} if endpoint.kind.name == "mistral" else set())
    while True:
        response = None
        try:
            body = encode(_body(request, quirks))
            async with http.send(endpoint, f"{endpoint.base_url}/chat/completions", headers, body) as response:
                known |= quirks
                if response.content_type == "text/html":
                    raise ModelError("not_an_api", "The server sent a web page.")
                if response.content_type == "application/json":
                    yield [_chunk(await http.read(response))]
                    return
                events = EventReader()
                while not events.done and (block := await response.content.readany()):
                    if batch := events.feed(block):
                        yield batch
                if batch := events.feed(b"\n"):
                    yield batch
                await _drain(response)
                return
        except PromptTooLong:
            raise
        except ModelError as error:
            learnt = {quirk for quirk in Quirk if quirk.value.search(error.detail)} - quirks
            if response is not None or not learnt:
                raise
            quirks |= learnt


class EventReader:
    """Server-sent events, from blocks of bytes that may end anywhere."""

    def __init__(self) -> None:
        self.rest = bytearray()
        self.unfinished = b""
        self.done = False

    def feed(self, block: bytes) -> list[Chunk]:
        if self.done:
            return []
        lines = block.split(b"\n")
        if self.rest and len(lines) > 1:
            lines[0] = bytes(self.rest) + lines[0]
            self.rest.clear()
        self.rest += lines.pop()
        if len(self.rest) + len(self.unfinished) > MAX_LINE_BYTES:
            raise ModelError("answer_too_large", f"The server sent an event of over {MAX_LINE_BYTES // 2**20} MB.")
        batch = []
        for line in lines:
            if line.startswith(b"data:"):
                data = self.unfinished + line[5:]
                try:
                    # Gateways keep a connection alive with a null, or with a comment where the data should be.
                    if (chunk := decode(data)) is not None:
                        batch.append(chunk)
                    self.unfinished = b""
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


def _body(request: Request, quirks: set[Quirk]) -> dict[str, Any]:
    body: dict[str, Any] = request.body | {"stream": True}
    if Quirk.NO_STREAM_OPTIONS not in quirks:
        body["stream_options"] = {"include_usage": True}
    if Quirk.ALTERNATES in quirks:
        body["messages"] = alternating(body["messages"])
    if Quirk.MAX_COMPLETION_TOKENS in quirks and "max_tokens" in body:
        body["max_completion_tokens"] = body.pop("max_tokens")
    for quirk, setting in ((Quirk.NO_TEMPERATURE, "temperature"), (Quirk.NO_STOP, "stop")):
        if quirk in quirks:
            body.pop(setting, None)
    if Quirk.NO_REASONING in quirks:
        body["messages"] = [
            {key: value for key, value in message.items() if not key.startswith("reasoning")}
            for message in body["messages"]
        ]
    return body


def _chunk(body: bytes) -> Chunk:
    """The whole answer of a server that does not stream."""
    try:
        return decode(body)
    except (ValueError, RecursionError):
        raise Broken("The server's answer is not JSON.") from None


async def _drain(response: aiohttp.ClientResponse) -> None:
    if not response.content.is_eof():
        with suppress(TimeoutError):
            await asyncio.wait_for(response.content.wait_eof(), LAST_BYTES_SECONDS)
