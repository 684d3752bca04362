"""One request and its answer in the chat-completions format. LiteLLM and the local model speak it too."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from agents.providers.adapters.chat_completions.assembler import Assembler, Chunk
from agents.providers.adapters.chat_completions.request import Request, build_request
from agents.providers.adapters.common.images import images_in
from agents.providers.adapters.common.reading import read_answer
from agents.providers.adapters.protocol import AdapterEvent
from agents.providers.endpoint import Endpoint
from agents.providers.events import Progress, Prompt

Send = Callable[[Endpoint, Request], AsyncGenerator[list[Chunk] | Progress, None]]


def exchange(send: Send, endpoint: Endpoint, prompt: Prompt) -> AsyncGenerator[AdapterEvent, None]:
    """It is no generator itself, since each layer of those costs every token some time."""
    if images_in(prompt):
        return _with_images(send, endpoint, prompt)
    return _answer_to(build_request(endpoint, prompt), send, endpoint)


def _answer_to(request: Request, send: Send, endpoint: Endpoint) -> AsyncGenerator[AdapterEvent, None]:
    return read_answer(send(endpoint, request), Assembler(request, endpoint.source), endpoint.stall_seconds)


async def _with_images(send: Send, endpoint: Endpoint, prompt: Prompt) -> AsyncGenerator[AdapterEvent, None]:
    request = await asyncio.to_thread(build_request, endpoint, prompt)
    async with aclosing(_answer_to(request, send, endpoint)) as events:
        async for event in events:
            yield event
