"""One stream of typed events from any model, with retries and the provider's limit on concurrency."""

import asyncio
import itertools
import random
from collections.abc import AsyncGenerator
from contextlib import aclosing

from agents.providers import compatible, hosted
from agents.providers.assembler import Assembler, Chunk
from agents.providers.endpoint import Endpoint
from agents.providers.events import Event, ModelError, Progress, Prompt, PromptTooLong, Retrying, TextDelta
from agents.providers.failures import Broken, Transient, presentable
from agents.providers.images import MAX_IMAGES_PER_REQUEST, count_images, with_newest_images, without_refused_images
from agents.providers.kinds import LOCAL
from agents.providers.local import engine
from agents.providers.request import Request, build_request
from agents.providers.slots import Claim
from agents.providers.windows import sees_images

FIRST_PAUSE_SECONDS = 0.5
MAX_TOTAL_PAUSE_SECONDS = 50
# Loading a model, reading a long prompt and thinking in silence all come before the first output.
FIRST_OUTPUT_PATIENCE = 5
# After the finish reason, only the usage is still to come.
USAGE_SECONDS = 3


async def stream(endpoint: Endpoint, prompt: Prompt, *, retry: bool = True) -> AsyncGenerator[Event, None]:
    """Events up to an Answer, or a ModelError. Closing or cancelling it closes the request to the provider."""
    if count_images(prompt):
        can_see = await asyncio.to_thread(sees_images, endpoint.kind.name, endpoint.model, endpoint.vision)
        prompt = with_newest_images(prompt, MAX_IMAGES_PER_REQUEST if can_see else 0)
    request = await _request_for(endpoint, prompt)
    claim = Claim(endpoint) if endpoint.max_concurrency else None
    paused = 0.0
    try:
        if claim and not await claim.take_if_free():
            yield Progress(f"Waiting for provider {endpoint.provider_id}, which is at its limit of requests")
            await claim.take()
        for attempt in itertools.count(1):
            try:
                async with aclosing(_attempt(endpoint, request)) as events:
                    async for event in events:
                        yield event
                return
            except ModelError as failure:
                if lighter := without_refused_images(prompt, failure):
                    prompt, request = lighter, await _request_for(endpoint, lighter)
                    yield Retrying("The request was refused. Trying again without the earlier images.")
                    continue
                if not isinstance(failure, Transient):
                    raise
                backoff = FIRST_PAUSE_SECONDS * 2 ** (attempt - 1) * random.uniform(1, 1.25)
                pause = max(backoff, failure.retry_after)
                paused += pause
                if not retry or attempt >= failure.attempts or paused > MAX_TOTAL_PAUSE_SECONDS:
                    raise _given_up(failure, attempt) from None
                detail = f"{_with_full_stop(presentable(failure, endpoint))} Trying again in {pause:.0f} s."
            yield Retrying(detail)
            await asyncio.sleep(pause)
    except PromptTooLong as error:
        raise PromptTooLong(presentable(error, endpoint)) from None
    except ModelError as error:
        raise ModelError(error.code, presentable(error, endpoint)) from None
    finally:
        if claim:
            claim.release()


async def _request_for(endpoint: Endpoint, prompt: Prompt) -> Request:
    if count_images(prompt):
        return await asyncio.to_thread(build_request, endpoint, prompt)
    return build_request(endpoint, prompt)


async def _attempt(endpoint: Endpoint, request: Request) -> AsyncGenerator[Event, None]:
    assembler = Assembler(request, endpoint.source)
    patience = endpoint.stall_seconds * FIRST_OUTPUT_PATIENCE
    thinking = False
    async with aclosing(_chunks(endpoint, request)) as batches:
        while True:
            try:
                async with asyncio.timeout(patience):
                    batch = await anext(batches, None)
            except (TimeoutError, Broken) as error:
                if assembler.finish:
                    break
                if isinstance(error, Broken):
                    raise
                advice = "If the model is only slow, raise the provider's stall limit."
                raise Broken(f"The model sent nothing for {patience:g} s. {advice}", "stalled") from None
            if batch is None:
                break
            if isinstance(batch, Progress):
                yield batch
                continue
            if text := assembler.feed(batch):
                yield TextDelta(text)
            elif assembler.thinking.parts and not thinking:
                thinking = True
                yield Progress("Thinking")
            if assembler.size:
                patience = USAGE_SECONDS if assembler.finish else endpoint.stall_seconds
    yield assembler.answer()


def _chunks(endpoint: Endpoint, request: Request) -> AsyncGenerator[list[Chunk] | Progress, None]:
    if endpoint.kind.name == LOCAL:
        return engine.chunks(endpoint, request)
    return (hosted if endpoint.kind.route else compatible).chunks(endpoint, request)


def _given_up(failure: Transient, attempts: int) -> ModelError:
    ending = f"Gave up after {attempts} attempts." if attempts > 1 else ""
    if failure.retry_after >= 1:
        ending += f" The server asks to wait {failure.retry_after:.0f} s."
    return ModelError(failure.code, f"{_with_full_stop(failure.detail)} {ending}")


def _with_full_stop(detail: str) -> str:
    """A server's words often have none, and ours follow them."""
    return f"{detail}." if detail[-1:].isalnum() else detail
