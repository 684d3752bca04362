"""The adapter for the local model. It runs a request on the loaded weights."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from agents.providers.adapters.chat_completions.assembler import ChatAssembler
from agents.providers.adapters.chat_completions.request import build_request
from agents.providers.adapters.common.exchange import Exchange
from agents.providers.adapters.common.request import Json, Request
from agents.providers.adapters.local.grammar import words_or_calls
from agents.providers.adapters.local.loading import REPORT_SECONDS, Loading, load
from agents.providers.adapters.local.template import CallReader, plain_turns
from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError, Progress, PromptTooLong
from agents.providers.transport.failures import reported_in_stream

# This kind's defaults. Left to the engine's, a small model babbles, and goes on until its window is full.
DEFAULT_TEMPERATURE = 0.0
DEFAULT_MAX_TOKENS = 1_024


async def _chunks(endpoint: Endpoint, request: Request) -> AsyncGenerator[list[Json] | Progress, None]:
    loading = load(endpoint)
    shown = ""
    while not loading.runner.done():
        if loading.state != shown:
            yield Progress(shown := loading.state)
        await asyncio.wait([loading.runner], timeout=REPORT_SECONDS)
    runner, reader = loading.runner.result(), CallReader()
    if shown:
        yield Progress("Reading the prompt")

    try:
        async with aclosing(runner.generate(_settings(loading, request.body))) as pieces:
            async for piece in pieces:
                delta = {"content": reader.text(piece["text"]), "reasoning_content": piece["thought"]}
                yield [{"choices": [{"delta": delta}]}]
                if finish := piece["finish"]:
                    yield [
                        {"choices": [{"delta": reader.last_delta(), "finish_reason": finish}], "usage": piece["usage"]}
                    ]
    except RuntimeError as error:
        raise _failure(error) from None


stream = Exchange(build_request, _chunks, ChatAssembler)


def _settings(loading: Loading, body: Json) -> Json:
    settings = {
        "model": "default",
        "messages": plain_turns(body),
        "stream": True,
        "temperature": body.get("temperature", DEFAULT_TEMPERATURE),
        "min_p": 0.05,
        "stop_seqs": body.get("stop"),
        "max_tokens": body.get("max_tokens", DEFAULT_MAX_TOKENS),
    }
    if wanted := body.get("response_format"):
        return settings | {"grammar": json.dumps(wanted["json_schema"]["schema"]), "grammar_type": "json_schema"}
    if body.get("tools") and not loading.knows_calls:
        return settings | {"grammar": words_or_calls(body["tools"]), "grammar_type": "lark"}
    return settings


def _failure(error: Exception) -> ModelError:
    if "sequence length is greater" in str(error):
        return PromptTooLong("The prompt is longer than the local model's window.")
    return reported_in_stream(str(error))
