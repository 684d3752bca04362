"""What the wire servers share: a script of replies in no provider's format, and the ways a stream can end."""

import asyncio
import json
import threading
from dataclasses import dataclass, field
from typing import Literal

from aiohttp import web

KEY = "wire-key-0123456789"


@dataclass(frozen=True)
class Think:
    text: str
    signature: str = "c2lnbmVk"


@dataclass(frozen=True)
class Use:
    """A tool call. `arguments` is the JSON text, so that it can be wrong."""

    name: str
    arguments: str = "{}"
    id: str | None = "theirs"
    index: int | None = None
    signature: str = ""


@dataclass(frozen=True)
class Fail:
    """An error event inside a 200 stream."""

    message: str


@dataclass(frozen=True)
class Raw:
    """Bytes to send as they are, or seconds to pause."""

    data: bytes | float


class Reply:
    def __init__(
        self,
        *parts: str | Think | Use | Fail | Raw,
        finish: Literal["natural", "stop", "length"] | None = "natural",
        then: Literal["close", "reset", "stall"] = "close",
        usage: tuple[int, int] | None = (11, 7),
        more_usage: dict | None = None,
    ):
        # In the provider's own fields.
        self.more_usage = more_usage or {}
        self.parts, self.finish, self.then, self.usage = parts, finish, then, usage
        self.has_calls = any(isinstance(part, Use) for part in parts)


@dataclass
class Refuse(Exception):
    status: int
    message: str
    headers: dict[str, str] = field(default_factory=dict)


def require(condition, message, status=400):
    if not condition:
        raise Refuse(status, message)


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def sse(data, event=None):
    return (f"event: {event}\n" if event else "").encode() + f"data: {json.dumps(data)}\n\n".encode()


def keywords(schema):
    """Every keyword of a JSON schema, at any depth."""
    if isinstance(schema, list):
        return {keyword for part in schema for keyword in keywords(part)}
    if not isinstance(schema, dict):
        return set()
    nested = [list(value.values()) if key == "properties" else value for key, value in schema.items()]
    return set(schema) | keywords(nested)


def objects_in(schema):
    if isinstance(schema, dict) and schema.get("type") == "object":
        yield schema
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from objects_in(part)


class WireServer:
    """Plays `script` in order, and repeats its last reply. Subclasses give `check`, `frames`, `error` and `listing`."""

    model: str
    prefix = ""
    content_type = "text/event-stream"
    too_long: str

    def __init__(self):
        self.reset()
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        self.runner = self._run(self._start())
        self.url = f"http://127.0.0.1:{self.runner.addresses[0][1]}{self.prefix}"

    def reset(self):
        self.script = [Reply("ok")]
        self.requests = []
        # The address and headers of each.
        self.envelopes = []
        self.objections = []
        self.peers = set()
        self.open_streams = self.most_open_streams = 0
        self.hung_up = threading.Event()
        self.go_on = threading.Event()

    def play(self, *script):
        self.script = list(script)

    def stop(self):
        self._run(self.runner.cleanup())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    def key_of(self, request):
        return request.headers.get("Authorization", "").removeprefix("Bearer ")

    def describe(self, request, body):
        """The answer to a POST that is not a chat, or None."""

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(10)

    async def _start(self):
        runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    async def _handle(self, request):
        try:
            require((key := self.key_of(request)) == KEY, f"Incorrect API key provided: {key}", 401)
            if request.method == "GET":
                return web.json_response(self.listing(request))
            body = json.loads(await request.content.read())
            if description := self.describe(request, body):
                return web.json_response(description)
            self.requests.append(body)
            self.envelopes.append((request.path_qs, request.headers))
            self.peers.add(request.transport.get_extra_info("peername"))
            json.dumps(body, ensure_ascii=False).encode()  # Providers refuse half a surrogate pair.
            self.check(request, body)
        except Refuse as refusal:
            self.objections.append(refusal.message)
            return self._refuse(refusal)
        reply = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        return self._refuse(reply) if isinstance(reply, Refuse) else await self._stream(request, reply)

    def _refuse(self, refusal):
        body = self.error(refusal.status, refusal.message)
        return web.json_response(body, status=refusal.status, headers=refusal.headers)

    async def _stream(self, request, reply):
        response = web.StreamResponse(headers={"Content-Type": self.content_type})
        hung_up, go_on = self.hung_up, self.go_on
        self.open_streams += 1
        self.most_open_streams = max(self.most_open_streams, self.open_streams)
        try:
            await response.prepare(request)
            for frame in self.frames(reply):
                await (asyncio.sleep(frame) if isinstance(frame, float) else response.write(frame))
            while reply.then == "stall" and not go_on.is_set():  # noqa: ASYNC110 (set from the test's thread)
                await asyncio.sleep(0.01)
            if reply.then == "reset":
                request.transport.close()
        except asyncio.CancelledError:
            hung_up.set()
            raise
        finally:
            self.open_streams -= hung_up is self.hung_up
        return response
