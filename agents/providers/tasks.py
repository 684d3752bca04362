"""The jobs behind the provider pages. Whatever contacts a model's server runs on a worker."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict, replace
from typing import Any

from agents.providers.adapters.local.loading import load
from agents.providers.discovery import list_models
from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError, Prompt, PromptMessage
from agents.providers.kinds import KINDS, LOCAL
from agents.providers.streaming import whole_answer
from agents.providers.transport.advice import with_advice
from agents.providers.transport.failures import presentable
from primer_site.core.models import Job, User
from primer_site.core.runtime.jobs import JobError, JobKind, report, start_job

TEST, FETCH, PREPARE = "providers.test", "providers.fetch_models", "providers.prepare"
TITLES = {TEST: "Test {}", FETCH: "Fetch a provider's models", PREPARE: "Load {}"}
TEST_SECONDS = 60
FETCH_SECONDS = 20
# Sixteen is the least that OpenAI's newer models take.
GREETING = Prompt("", (PromptMessage("user", "Say hello."),), max_output_tokens=16)


def start(kind: str, endpoint: Endpoint, user: User) -> Job:
    return start_job(kind, payload_of(endpoint), user, TITLES[kind].format(endpoint.model or endpoint.kind.label))


def payload_of(endpoint: Endpoint) -> dict[str, Any]:
    return asdict(endpoint) | {"kind": endpoint.kind.name}


async def try_connection(payload: dict[str, Any]) -> dict[str, Any]:
    """Only a real answer proves the address, the key and the model's name together."""
    if not payload["model"]:
        return await fetch_models(payload)
    if payload["kind"] == LOCAL:
        await prepare(payload)
    async with _reaching(payload, TEST_SECONDS) as endpoint:
        await report(f"Waiting for {endpoint.model}")
        began = time.monotonic()
        answer = await whole_answer(endpoint, GREETING)
        return {"model": endpoint.model, "text": answer.text[:200], "seconds": time.monotonic() - began}


async def fetch_models(payload: dict[str, Any]) -> dict[str, Any]:
    async with _reaching(payload, FETCH_SECONDS) as endpoint:
        return {"models": [asdict(model) for model in await list_models(endpoint)]}


async def prepare(payload: dict[str, Any]) -> None:
    async with _reaching(payload, None) as endpoint:
        loading = load(endpoint)
        while not loading.runner.done():
            await report(loading.state, loading.row.done_bytes, loading.row.total_bytes, can_cancel=False)
            await asyncio.wait([loading.runner], timeout=1)
        loading.runner.result()


JOBS = [JobKind(TEST, try_connection), JobKind(FETCH, fetch_models), JobKind(PREPARE, prepare)]


@asynccontextmanager
async def _reaching(payload: dict[str, Any], seconds: float | None) -> AsyncIterator[Endpoint]:
    endpoint = replace(Endpoint(**payload), kind=KINDS[payload["kind"]])
    try:
        async with asyncio.timeout(seconds):
            yield endpoint
    except TimeoutError:
        raise JobError(f"No answer came within {seconds} s. The server may be busy, or loading the model.") from None
    except ModelError as error:
        raise JobError(with_advice(error.code, presentable(error, endpoint))) from None
