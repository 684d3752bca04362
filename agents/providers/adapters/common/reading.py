"""Reading one answer from a provider's stream, and giving up on a stream that stalls."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from agents.providers.adapters.common.assembling import Assembler
from agents.providers.adapters.common.request import Json
from agents.providers.adapters.protocol import AdapterEvent
from agents.providers.events import Progress, TextDelta
from agents.providers.transport.failures import Broken

# Loading a model, reading a long prompt and thinking in silence all come before the first output.
FIRST_OUTPUT_PATIENCE = 5
# After the finish reason, only the usage is still to come.
USAGE_SECONDS = 3


async def read_answer(
    batches: AsyncGenerator[list[Json] | Progress, None], reader: Assembler, stall_seconds: float
) -> AsyncGenerator[AdapterEvent, None]:
    patience = stall_seconds * FIRST_OUTPUT_PATIENCE
    said_thinking = False
    async with aclosing(batches):
        while True:
            try:
                async with asyncio.timeout(patience):
                    batch = await anext(batches, None)
            except (TimeoutError, Broken) as error:
                if reader.finish:
                    break
                if isinstance(error, Broken):
                    raise
                raise Broken(f"The model sent nothing for {patience:g} s.", "stalled") from None
            if batch is None:
                break
            if isinstance(batch, Progress):
                yield batch
                continue
            if text := reader.feed(batch):
                yield TextDelta(text)
            elif not said_thinking and reader.has_thought:
                said_thinking = True
                yield Progress("Thinking")
            if reader.size:
                patience = USAGE_SECONDS if reader.finish else stall_seconds
    if text := reader.flush():
        yield TextDelta(text)
    yield reader.answer()
