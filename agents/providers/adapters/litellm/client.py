"""The adapter that goes through LiteLLM. Importing that takes seconds and 240 MB, so it waits for the first call."""

import asyncio
import importlib
import logging
import os
import re
from collections.abc import AsyncGenerator, Iterator
from functools import cache
from typing import Any

from agents.providers.adapters.chat_completions.assembler import FAILED_FINISHES, Chunk
from agents.providers.adapters.chat_completions.exchange import exchange
from agents.providers.adapters.chat_completions.quirks import Quirk, known_quirks
from agents.providers.adapters.chat_completions.request import PLACEHOLDER_TOOL, Request
from agents.providers.adapters.protocol import AdapterEvent
from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError, Prompt
from agents.providers.json_codec import decode, encode
from agents.providers.transport.failures import Broken, Unreachable, refusal, reported_in_stream
from agents.providers.transport.http import CONNECT_SECONDS
from primer_site.core.patches import litellm_internals

# Read at import. Without the first two it goes online, and without the third it loads any .env that it finds.
ENVIRONMENT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
    "REPEATED_STREAMING_CHUNK_LIMIT": str(10**9),
}
# Given no key, LiteLLM would send one from the worker's environment, or ask the cloud instance for credentials.
NO_KEY = "none"
DEFAULT_AWS_REGION = "us-east-1"
# These refuse a cap above what the model can write in one answer, and an agent's cap is for a whole turn.
STRICT_ABOUT_CAPS = {"openai", "azure", "anthropic", "bedrock"}
CUT_SHORT = "Stream ended before a finish_reason"
CONNECT_ERRORS = {"ConnectError", "ConnectTimeout", "ClientConnectorError", "ConnectionTimeoutError"}


@cache
def load_litellm() -> Any:
    os.environ.update(ENVIRONMENT)
    litellm: Any = importlib.import_module("litellm")
    litellm_internals.use_our_http_sessions()
    litellm_internals.keep_finish_reasons(FAILED_FINISHES)
    litellm.disable_hf_tokenizer_download = True
    # Usage that a provider leaves out must be marked as an estimate, so LiteLLM may not fill it in.
    litellm.disable_token_counter = True
    litellm.suppress_debug_info = True
    # Its log lines quote requests and replies. Every failure reaches the run anyway.
    logging.getLogger("LiteLLM").disabled = True
    return litellm


def stream(endpoint: Endpoint, prompt: Prompt) -> AsyncGenerator[AdapterEvent, None]:
    return exchange(_chunks, endpoint, prompt)


async def _chunks(endpoint: Endpoint, request: Request) -> AsyncGenerator[list[Chunk], None]:
    litellm = load_litellm() if load_litellm.cache_info().currsize else await asyncio.to_thread(load_litellm)
    response = None
    try:
        response = await _open(litellm, endpoint, request)
        if endpoint.kind.name == "ollama":
            litellm_internals.mend_ollama_reader(response.completion_stream)
        async for piece in response:
            chunk = piece.model_dump(exclude_none=True)
            # LiteLLM makes up a "stop" for a stream that was cut.
            if not (response.received_finish_reason or response.intermittent_finish_reason):
                for choice in chunk["choices"]:
                    choice.pop("finish_reason", None)
            yield [chunk]
    except Exception as error:
        raise _failure(endpoint, error, answering=response is not None) from None
    finally:
        if response is not None:
            await response.aclose()


async def _open(litellm: Any, endpoint: Endpoint, request: Request) -> Any:
    """LiteLLM names the cap after the model, which an Azure deployment's name need not give away."""
    known, is_capped = known_quirks(endpoint), "max_tokens" in request.body
    if not (is_capped and Quirk.MAX_COMPLETION_TOKENS in known):
        try:
            return await litellm.acompletion(**_arguments(litellm, endpoint, request))
        except Exception as error:
            if not (is_capped and Quirk.MAX_COMPLETION_TOKENS.value.search(str(error))):
                raise
    arguments = _arguments(litellm, endpoint, request)
    arguments["max_completion_tokens"] = arguments.pop("max_tokens")
    response = await litellm.acompletion(**arguments)
    known.add(Quirk.MAX_COMPLETION_TOKENS)
    return response


def _arguments(litellm: Any, endpoint: Endpoint, request: Request) -> dict[str, Any]:
    kind, model = endpoint.kind.name, f"{endpoint.kind.route}/{endpoint.model}"
    # A copy, because LiteLLM changes schemas and messages in place.
    arguments = decode(encode(request.body)) | {
        "model": model,
        "api_base": endpoint.base_url,
        "api_key": endpoint.api_key or NO_KEY,
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_retries": 0,
        "timeout": importlib.import_module("httpx").Timeout(None, connect=CONNECT_SECONDS),
        # Some reasoning models take no temperature.
        "drop_params": True,
    }
    if kind in STRICT_ABOUT_CAPS and (cap := arguments.get("max_tokens")):
        known = litellm.model_cost.get(f"{kind}/{endpoint.model}") or litellm.model_cost.get(endpoint.model, {})
        arguments["max_tokens"] = min(cap, known.get("max_output_tokens") or cap)
    if kind == "anthropic" and arguments.get("tools") == [PLACEHOLDER_TOOL]:
        arguments["tool_choice"] = "none"
    elif kind == "ollama":
        # Ollama silently cuts a prompt to a small default window.
        arguments["num_ctx"] = endpoint.context_window
        # Past that window it would drop the oldest messages. A refusal lets the run compact them.
        arguments["extra_body"] = {"truncate": False}
        # For a model that it does not know, LiteLLM blocks the loop to ask an Ollama on localhost.
        litellm.model_cost.setdefault(model, {"litellm_provider": endpoint.kind.route, "mode": "chat"})
    elif kind == "bedrock":
        region = re.search(r"\.([a-z]{2}(?:-[a-z]+)+-\d)\.", endpoint.base_url)
        arguments["aws_region_name"] = region[1] if region else DEFAULT_AWS_REGION
        if ":" in endpoint.api_key.strip(":"):
            parts = endpoint.api_key.split(":", 2)
            names = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
            arguments |= dict(zip(names, parts, strict=False), api_key="")
    return arguments


def _failure(endpoint: Endpoint, error: BaseException, *, answering: bool) -> ModelError:
    """LiteLLM's own exceptions blur statuses and words, so this reads the errors that they were raised from."""
    causes = list(_causes(error))
    for cause in causes:
        if type(cause).__name__ in CONNECT_ERRORS:
            return Unreachable(endpoint, cause)
    for cause in reversed(causes):
        if type(cause).__name__.endswith("HTTPStatusError"):
            answer = cause.response  # type: ignore[attr-defined]
            return refusal(endpoint, answer.status_code, answer.content, answer.headers.get("Retry-After"))
    root = causes[-1]
    if type(root).__module__.startswith(("aiohttp", "httpx", "httpcore")) or isinstance(root, OSError):
        return Broken("The connection broke before the answer was finished.")
    if CUT_SHORT in str(error):
        return Broken("The stream ended before the answer was finished.")
    if answering:
        return reported_in_stream(str(root))
    return ModelError("bad_request", f"The request could not be made. {root}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
