"""Asks a provider which models it serves."""

import asyncio
import re
from dataclasses import dataclass
from typing import Any

from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError
from agents.providers.json_codec import decode, encode
from agents.providers.known_models import known_window
from agents.providers.transport import http
from agents.providers.transport.signing_in import headers_for
from agents.providers.validation import MAX_CONTEXT_WINDOW, MAX_MODEL_NAME_LENGTH, MAX_MODELS

# Ollama sets memory aside for the whole window that it is told, so a model's maximum is a poor default.
SUGGESTED_OLLAMA_WINDOW = 32_768
WINDOW_FIELDS = (
    *("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens"),
    *("inputTokenLimit", "n_ctx"),
)
NOT_FOR_CHAT = re.compile(r"embed|whisper|dall-e|moderation|\btts\b", re.IGNORECASE)


@dataclass(frozen=True)
class FoundModel:
    name: str
    context_window: int | None


async def list_models(endpoint: Endpoint) -> list[FoundModel]:
    if not endpoint.kind.lists_models:
        raise ModelError("no_listing", f"{endpoint.kind.label} has no list of models to fetch. Type their names.")
    try:
        reported = await _reported_windows(endpoint)
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        raise ModelError("not_an_api", "The server's answer is not a list of models.") from None
    names = sorted(name for name in reported if len(name) <= MAX_MODEL_NAME_LENGTH and not NOT_FOR_CHAT.search(name))
    return await asyncio.to_thread(
        lambda: [
            FoundModel(name, reported[name] or known_window(endpoint.kind.name, name)) for name in names[:MAX_MODELS]
        ]
    )


async def _reported_windows(endpoint: Endpoint) -> dict[str, int | None]:
    match endpoint.kind.name:
        case "ollama":
            names = [str(model["name"]) for model in (await _ask(endpoint, "api/tags"))["models"][:MAX_MODELS]]
            return {name: await _ollama_window(endpoint, name) for name in names}
        case "gemini":
            models = (await _ask(endpoint, "models?pageSize=1000"))["models"]
            return {
                model["name"].removeprefix("models/"): _window(model)
                for model in models
                if "generateContent" in model.get("supportedGenerationMethods", ())
            }
        case kind:
            listing = await _ask(endpoint, "v1/models?limit=1000" if kind == "anthropic" else "models")
            models = listing["data"] if isinstance(listing, dict) else listing
            return {str(model["id"]): _window(model | (model.get("meta") or {})) for model in models}


async def _ollama_window(endpoint: Endpoint, model: str) -> int | None:
    facts = (await _ask(endpoint, "api/show", encode({"model": model}))).get("model_info", {})
    window = _window({key.rpartition(".")[2]: value for key, value in facts.items()})
    return window and min(window, SUGGESTED_OLLAMA_WINDOW)


async def _ask(endpoint: Endpoint, path: str, body: bytes | None = None) -> Any:
    async with http.send(endpoint, f"{endpoint.base_url}/{path}", await headers_for(endpoint), body) as response:
        return decode(await http.read(response))


def _window(facts: dict[str, Any]) -> int | None:
    sizes = (facts.get(name) for name in WINDOW_FIELDS)
    return next((size for size in sizes if type(size) is int and 0 < size <= MAX_CONTEXT_WINDOW), None)
