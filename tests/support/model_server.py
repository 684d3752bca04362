"""A strict OpenAI-compatible model on loopback, which says what a test tells it to.

A reply comes from the first of: the `responder` function, the queue that `will` fills, a `play(...)` in the last user
message, or the word "ok".
"""

import asyncio
import itertools
import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

MARK = "PLAY:"


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments): JSON, or a string that is sent as it is
    finish: str | None = None
    status: int = 200  # with any other, `text` is the error's message
    gap: float = 0  # seconds between words
    hold: threading.Event | None = None  # stop after the first word until this is set
    cut: bool = False  # drop the connection before the finish reason
    echo: bool = False  # say the tool results since the last user message, joined by "|"
    output_tokens: int = 1
    retry_after: int = 0


def call(name, /, **arguments):
    return {"calls": [[name, arguments]]}


def play(*replies):
    """A user message that carries its own replies, one for each step: text, or the fields of a Reply."""
    return MARK + json.dumps([{"text": reply} if isinstance(reply, str) else reply for reply in replies])


def since_user(messages):
    at = max(index for index, message in enumerate(messages) if message["role"] == "user")
    return messages[at]["content"], messages[at + 1 :]


def played(messages):
    text, later = since_user(messages)
    if not isinstance(text, str) or not text.startswith(MARK):
        return Reply("ok")
    replies, _ = json.JSONDecoder().raw_decode(text, len(MARK))
    step = sum(message["role"] == "assistant" for message in later)
    return Reply(**replies[step]) if step < len(replies) else Reply("done")


def fault_in(messages):
    """What a hosted provider would refuse."""
    unanswered, seen = [], set()
    for message in [*messages, {"role": "user"}]:
        if message["role"] == "tool":
            if not unanswered or unanswered.pop(0) != message["tool_call_id"]:
                return "a result is out of place"
        elif unanswered:
            return "a call has no result"
        elif message["role"] == "assistant":
            unanswered = [made["id"] for made in message.get("tool_calls") or []]
            if seen & set(unanswered) or not (unanswered or message.get("content")):
                return "an assistant message is empty or repeats a call id"
            seen.update(unanswered)
    return "the last message is the assistant's" if messages[-1]["role"] == "assistant" else None


class ModelServer:
    def __init__(self):
        self.reset()
        self.ids = itertools.count()
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        self.url = asyncio.run_coroutine_threadsafe(self.listen(), self.loop).result()

    def reset(self):
        self.requests, self.refused, self.queue = [], [], deque()
        # Given the texts of a request for embeddings, it returns their vectors, or a whole response.
        self.embedder = None
        self.responder, self.window, self.streams = None, None, 0

    def will(self, *replies):
        self.queue.extend(Reply(reply) if isinstance(reply, str) else reply for reply in replies)

    async def listen(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_post("/v1/chat/completions", self.complete)
        app.router.add_post("/v1/embeddings", self.embed)
        app.router.add_get("/v1/models", self.models)
        runner = web.AppRunner(app, handler_cancellation=True, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
        return f"http://127.0.0.1:{runner.addresses[0][1]}/v1"

    async def models(self, request):
        return web.json_response({"object": "list", "data": [{"id": "fake", "object": "model"}]})

    async def embed(self, request):
        vectors = await asyncio.to_thread(self.embedder, (await request.json())["input"])
        if isinstance(vectors, web.Response):
            return vectors
        # The protocol promises no order, only the indexes.
        data = [{"object": "embedding", "index": index, "embedding": each} for index, each in enumerate(vectors)]
        return web.json_response({"object": "list", "data": data[::-1]})

    async def complete(self, request):
        body = await request.json()
        self.requests.append(body)
        messages = body["messages"]
        size = len(json.dumps([messages, body.get("tools")])) // 4
        fault = fault_in(messages)
        if self.window and size > self.window:
            fault = f"This model's maximum context length is {self.window} tokens. Your messages hold {size} tokens."
        if fault:
            self.refused.append(fault)
            reply = Reply(fault, status=400)
        else:
            reply = (
                (self.responder and self.responder(body)) or (self.queue and self.queue.popleft()) or played(messages)
            )
        if reply.status != 200:
            error = {"error": {"message": reply.text}}
            return web.json_response(error, status=reply.status, headers={"Retry-After": str(reply.retry_after)})
        self.streams += 1
        try:
            return await self.stream(request, reply, messages, size)
        finally:
            self.streams -= 1

    async def stream(self, request, reply, messages, size):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)

        async def send(delta, finish=None, **more):
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "fake", "choices": [choice]}
            await response.write(f"data: {json.dumps(chunk | more)}\n\n".encode())

        results = [message["content"] for message in since_user(messages)[1] if message["role"] == "tool"]
        for word in re.findall(r"\s*\S+\s*", "|".join(results) if reply.echo else reply.text):
            await send({"content": word})
            await asyncio.sleep(reply.gap)
            while reply.hold and not reply.hold.is_set():  # noqa: ASYNC110  (a thread sets it)
                await asyncio.sleep(0.01)
        for index, (name, arguments) in enumerate(reply.calls):
            function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
            made = {"index": index, "id": f"fake{next(self.ids)}", "type": "function", "function": function}
            await send({"tool_calls": [made]})
        if reply.cut:
            request.transport.close()
            return response
        usage = {"prompt_tokens": size, "completion_tokens": reply.output_tokens}
        await send({}, reply.finish or ("tool_calls" if reply.calls else "stop"), usage=usage)
        await response.write_eof(b"data: [DONE]\n\n")
        return response
