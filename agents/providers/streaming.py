"""One stream of typed events from any model, with retries and the provider's limit on concurrency."""

import asyncio
import random
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from agents.providers.adapters.choice import adapter_for
from agents.providers.adapters.common.images import MAX_IMAGES_PER_REQUEST, images_in, with_newest_images
from agents.providers.bound_thinking import with_prefix, without_stale_thinking
from agents.providers.endpoint import Endpoint
from agents.providers.events import Answer, Event, KeptWaiting, ModelError, Progress, Prompt, Retrying, TextDelta
from agents.providers.known_models import load_table, sees_images
from agents.providers.quirks import Learner
from agents.providers.transport.advice import with_full_stop
from agents.providers.transport.concurrency_slots import Claim
from agents.providers.transport.failures import ABOUT_IMAGES, Transient, presentable

FIRST_PAUSE_SECONDS = 0.5
# Where the server asks for a longer one, the caller waits, and holds nothing meanwhile.
LONGEST_ASKED_PAUSE_SECONDS = 5


async def stream(endpoint: Endpoint, prompt: Prompt, *, retry: bool = True) -> AsyncGenerator[Event, None]:
    """Events up to an Answer, or a ModelError. Closing or cancelling it closes the request to the provider."""
    if images := images_in(prompt):
        prompt = await asyncio.to_thread(_with_visible_images, endpoint, prompt)
    sent = images_in(prompt)
    unseen = tuple(image.name for image in images if image not in sent)
    claim = Claim(endpoint) if endpoint.max_concurrency else None
    broken_text = ""
    try:
        _require_key(endpoint)
        if endpoint.kind.route:
            await load_table()
        if endpoint.is_claude:
            prompt = without_stale_thinking(prompt, endpoint.source)
        if claim and not await claim.take_if_free():
            yield Progress(f"Waiting for provider {endpoint.provider_id}, which is at its limit of requests")
            await claim.take()
        learner, failures = Learner(endpoint, prompt), 0
        while True:
            written, (target, request) = [], learner.attempt()
            try:
                async with aclosing(adapter_for(target, request)(target, request)) as events:
                    async for event in events:
                        if isinstance(event, TextDelta):
                            written.append(event.text)
                        elif isinstance(event, Answer):
                            learner.remember()
                            event = replace(
                                with_prefix(event, request) if endpoint.is_claude else event, unseen_images=unseen
                            )
                        yield event
                return
            except ModelError as failure:
                if not written and learner.learn_from(failure):
                    continue
                broken_text, failures = "".join(written) or broken_text, failures + 1
                pause = _pause_after(failure, failures, retry, has_images=bool(sent))
                detail = f"{with_full_stop(presentable(failure, endpoint))} Trying again in {pause:.0f} s."
            yield Retrying(detail)
            await asyncio.sleep(pause)
    except ModelError as error:
        raise _for_caller(error, endpoint, broken_text) from None
    finally:
        if claim:
            claim.release()


async def whole_answer(endpoint: Endpoint, prompt: Prompt, *, retry: bool = False) -> Answer:
    """For a caller that shows nothing while it waits."""
    async with aclosing(stream(endpoint, prompt, retry=retry)) as events:
        (answer,) = [event async for event in events if isinstance(event, Answer)]
    return answer


def _pause_after(failure: ModelError, attempt: int, retry: bool, has_images: bool) -> float:
    """Raises if no other attempt is to follow."""
    if not isinstance(failure, Transient):
        raise failure
    if has_images and failure.code != "rate_limited" and ABOUT_IMAGES.search(failure.detail):
        # Some servers report an image that they cannot read as a fault of their own.
        raise ModelError("bad_request", failure.detail)
    asks_to_wait = f" The server asks to wait {failure.retry_after:.0f} s." if failure.retry_after >= 1 else ""
    if retry and failure.retry_after > LONGEST_ASKED_PAUSE_SECONDS:
        raise KeptWaiting(failure.code, with_full_stop(failure.detail) + asks_to_wait, failure.retry_after)
    if not retry or attempt >= failure.attempts:
        gave_up = f" Gave up after {attempt} attempts." if attempt > 1 else ""
        error = ModelError(failure.code, with_full_stop(failure.detail) + gave_up + asks_to_wait)
        error.retry_after = failure.retry_after
        raise error
    return max(FIRST_PAUSE_SECONDS * 2 ** (attempt - 1) * random.uniform(1, 1.25), failure.retry_after)


def _for_caller(error: ModelError, endpoint: Endpoint, broken_text: str) -> ModelError:
    error.detail, error.broken_text = presentable(error, endpoint), broken_text
    error.args = (error.detail,)
    return error


def _with_visible_images(endpoint: Endpoint, prompt: Prompt) -> Prompt:
    can_see = sees_images(endpoint.kind.name, endpoint.model, endpoint.vision)
    return with_newest_images(prompt, MAX_IMAGES_PER_REQUEST if can_see else 0)


def _require_key(endpoint: Endpoint) -> None:
    has_access = endpoint.api_key or endpoint.headers or endpoint.uses_cloud_identity
    if not has_access and endpoint.kind.needs_key and endpoint.base_url == endpoint.kind.default_url:
        raise ModelError("bad_key", f"{endpoint.kind.label} needs an API key, and the provider has none.")
