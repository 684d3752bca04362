"""The adapter for the local model. It runs a request on the loaded weights."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable
from typing import Any

from agents.providers.adapters.chat_completions.assembler import Chunk
from agents.providers.adapters.chat_completions.exchange import exchange
from agents.providers.adapters.chat_completions.request import Request
from agents.providers.adapters.local.grammar import words_or_calls
from agents.providers.adapters.local.loading import REPORT_SECONDS, Loading, load
from agents.providers.adapters.local.template import CallReader, plain_turns
from agents.providers.adapters.local.weights import library
from agents.providers.adapters.protocol import AdapterEvent
from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError, Progress, Prompt, PromptTooLong
from agents.providers.transport.failures import reported_in_stream
from primer_site.core.runtime.background_threads import in_background

# This kind's defaults. Left to the engine's, a small model babbles, and goes on until its window is full.
DEFAULT_TEMPERATURE = 0.0
DEFAULT_MAX_TOKENS = 1_024


def stream(endpoint: Endpoint, prompt: Prompt) -> AsyncGenerator[AdapterEvent, None]:
    return exchange(_chunks, endpoint, prompt)


async def _chunks(endpoint: Endpoint, request: Request) -> AsyncGenerator[list[Chunk] | Progress, None]:
    loading = load(endpoint)
    shown = ""
    while not loading.runner.done():
        if loading.state != shown:
            yield Progress(shown := loading.state)
        await asyncio.wait([loading.runner], timeout=REPORT_SECONDS)
    loading.runner.result()
    if shown:
        yield Progress("Reading the prompt")

    loop, abandoned = asyncio.get_running_loop(), threading.Event()
    arrived: asyncio.Queue[Chunk | None] = asyncio.Queue()
    work = in_background(
        lambda: _generate(
            loading, request.body, lambda chunk: loop.call_soon_threadsafe(arrived.put_nowait, chunk), abandoned
        )
    )
    work.add_done_callback(lambda _: arrived.put_nowait(None))
    try:
        while chunk := await arrived.get():
            yield [chunk]
        work.result()
    except (ValueError, RuntimeError) as error:
        raise _failure(error) from None
    finally:
        abandoned.set()
        work.cancel()


def _generate(
    loading: Loading, body: dict[str, Any], send: Callable[[Chunk], object], abandoned: threading.Event
) -> None:
    tools = None if loading.knows_calls else body.get("tools")
    request = library("mistralrs").ChatCompletionRequest(
        model="default",
        messages=plain_turns(body),
        stream=True,
        temperature=body.get("temperature", DEFAULT_TEMPERATURE),
        min_p=0.05,
        stop_seqs=body.get("stop"),
        max_tokens=body.get("max_tokens", DEFAULT_MAX_TOKENS),
        **({"grammar": words_or_calls(tools), "grammar_type": "lark"} if tools else {}),
    )
    reader = CallReader()
    # Leaving this loop drops the stream, which is what stops the engine.
    for piece in loading.runner.result().send_chat_completion_request(request):
        if abandoned.is_set():
            return
        choice = piece.choices[0]
        text = reader.text(choice.delta.content or "")
        send({"choices": [{"delta": {"content": text, "reasoning_content": choice.delta.reasoning_content}}]})
        if choice.finish_reason:
            last: Chunk = {"choices": [{"delta": reader.last_delta(), "finish_reason": choice.finish_reason}]}
            if usage := piece.usage:
                last["usage"] = {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens}
            send(last)


def _failure(error: Exception) -> ModelError:
    if "sequence length is greater" in str(error):
        return PromptTooLong("The prompt is longer than the local model's window.")
    return reported_in_stream(str(error))
