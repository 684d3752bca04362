"""One request and its answer, in any wire format."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass

from agents.providers.adapters.common.assembling import Assembler
from agents.providers.adapters.common.images import images_in
from agents.providers.adapters.common.reading import read_answer
from agents.providers.adapters.common.request import Json, Request
from agents.providers.adapters.protocol import AdapterEvent
from agents.providers.endpoint import Endpoint
from agents.providers.events import Progress, Prompt


@dataclass(frozen=True)
class Exchange:
    """An adapter, made of its three parts."""

    build: Callable[[Endpoint, Prompt], Request]
    # Gives the events that arrive together.
    send: Callable[[Endpoint, Request], AsyncGenerator[list[Json] | Progress, None]]
    assembler: type[Assembler]

    def __call__(self, endpoint: Endpoint, prompt: Prompt) -> AsyncGenerator[AdapterEvent, None]:
        # It is no generator itself, since each layer of those costs every token some time.
        if images_in(prompt):
            return self._with_images(endpoint, prompt)
        return self._answer_to(endpoint, self.build(endpoint, prompt))

    def _answer_to(self, endpoint: Endpoint, request: Request) -> AsyncGenerator[AdapterEvent, None]:
        return read_answer(
            self.send(endpoint, request), self.assembler(request, endpoint.source), endpoint.stall_seconds
        )

    async def _with_images(self, endpoint: Endpoint, prompt: Prompt) -> AsyncGenerator[AdapterEvent, None]:
        request = await asyncio.to_thread(self.build, endpoint, prompt)
        async with aclosing(self._answer_to(endpoint, request)) as events:
            async for event in events:
                yield event
