"""The adapter that goes through LiteLLM. Importing that takes seconds and 240 MB, so it waits for the first call."""

import asyncio
import importlib
import logging
import os
import re
from collections.abc import AsyncGenerator, Iterator
from functools import cache, lru_cache
from typing import Any

from agents.providers.adapters.chat_completions.assembler import ChatAssembler
from agents.providers.adapters.chat_completions.request import build_request
from agents.providers.adapters.common.exchange import Exchange
from agents.providers.adapters.common.request import Json, Request, with_extras
from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError
from agents.providers.json_codec import decode, encode
from agents.providers.known_models import known
from agents.providers.transport.failures import Broken, Unreachable, refusal, reported_in_stream
from agents.providers.transport.http import CONNECT_SECONDS
from agents.providers.transport.signing_in import signed_in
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
AWS_KEYS = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
# Bedrock drops a call that it cannot read, and says so only in these.
FAILED_FINISHES = ("malformed_model_output", "malformed_tool_use")
LEAST_CAP_TO_THINK = 5_000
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


async def _chunks(endpoint: Endpoint, request: Request) -> AsyncGenerator[list[Json], None]:
    litellm = load_litellm() if load_litellm.cache_info().currsize else await asyncio.to_thread(load_litellm)
    access, response = await _access(endpoint), None
    try:
        response = await litellm.acompletion(**_arguments(endpoint, request) | access)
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


stream = Exchange(build_request, _chunks, ChatAssembler)


async def _access(endpoint: Endpoint) -> Json:
    if endpoint.uses_cloud_identity:
        keys = await signed_in(lambda: _role_credentials(endpoint.revision).get_frozen_credentials())
    elif ":" in endpoint.api_key.strip(":"):
        keys = endpoint.api_key.split(":", 2)
    else:
        return {"api_key": endpoint.api_key or NO_KEY}
    return dict(zip(AWS_KEYS, keys, strict=False), api_key="")


@lru_cache(maxsize=16)
def _role_credentials(revision: str) -> Any:
    """They renew themselves."""
    if (credentials := importlib.import_module("boto3").Session().get_credentials()) is None:
        raise LookupError("the worker has no IAM role and no AWS credentials.")
    return credentials


def _arguments(endpoint: Endpoint, request: Request) -> Json:
    region = re.search(r"\.([a-z]{2}(?:-[a-z]+)+-\d)\.", endpoint.base_url)
    # A copy, because LiteLLM changes schemas and messages in place.
    arguments = decode(encode(with_extras(request.body, endpoint.extra_body)))
    if "native_structured_output" not in known(endpoint.kind.name, endpoint.model).has:
        # LiteLLM would force a made-up tool in its place.
        arguments.pop("response_format", None)
    if endpoint.is_claude and arguments.get("reasoning_effort", "none") != "none":
        # Claude thinks at no temperature but its own, and only with a cap above LiteLLM's budgets.
        has_room = arguments.get("max_tokens", LEAST_CAP_TO_THINK) >= LEAST_CAP_TO_THINK
        arguments.pop("temperature" if has_room else "reasoning_effort", None)
    return arguments | {
        "model": f"{endpoint.kind.route}/{endpoint.model}",
        "api_base": endpoint.base_url,
        "aws_region_name": region[1] if region else DEFAULT_AWS_REGION,
        "extra_headers": dict(endpoint.headers),
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_retries": 0,
        "timeout": importlib.import_module("httpx").Timeout(None, connect=CONNECT_SECONDS),
        "drop_params": True,
    }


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
