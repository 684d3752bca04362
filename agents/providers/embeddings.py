"""A provider's embedding model, for search. Every kind that has one takes OpenAI's form of the request."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agents.providers.adapters.common.assembling import as_count
from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError, Usage
from agents.providers.json_codec import decode, encode
from agents.providers.models import Provider
from agents.providers.transport import http
from agents.providers.transport.addresses import openai_url
from agents.providers.transport.advice import with_advice
from agents.providers.transport.concurrency_slots import Claim
from agents.providers.transport.failures import presentable
from agents.providers.transport.signing_in import headers_for
from primer_site.core.registry import Registry
from primer_site.core.runtime.event_loop import db
from primer_site.core.text import estimate_tokens
from toolsets.search.embedders import Embedder, EmbeddingError
from toolsets.search.models import SearchSettings

# Each is told what a request for embeddings has used.
on_embedded: Registry[Callable[[Endpoint, Usage], None]] = Registry()


@dataclass(frozen=True)
class ProviderEmbedder:
    endpoint: Endpoint

    @property
    def name(self) -> str:
        return f"{self.endpoint.model} at {self.endpoint.base_url}"

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        try:
            async with asyncio.timeout(self.endpoint.stall_seconds):
                rows = (answer := decode(await self._ask(texts)))["data"]
            counted = as_count((answer.get("usage") or {}).get("prompt_tokens"))
            usage = Usage(counted or sum(map(estimate_tokens, texts)), 0, estimated=not counted)
            for count in on_embedded:
                await db(count, self.endpoint, usage)
            return [row["embedding"] for row in sorted(rows, key=lambda row: row.get("index", 0))]
        except TimeoutError:
            error = ModelError("stalled", f"No embeddings came within {self.endpoint.stall_seconds:g} s.")
        except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
            error = ModelError("not_an_api", "The server's answer is not a list of embeddings.")
        except ModelError as refused:
            error = refused
        raise EmbeddingError(with_advice(error.code, presentable(error, self.endpoint)))

    async def _ask(self, texts: Sequence[str]) -> bytes:
        endpoint, body = self.endpoint, {"model": self.endpoint.model, "input": texts}
        is_azure = endpoint.kind.name == "azure"
        url = openai_url(endpoint, "embeddings") if is_azure else f"{endpoint.base_url}/{endpoint.kind.embeddings_path}"
        # Gemini's copy of OpenAI's API takes the key as OpenAI does.
        as_openai = {"Authorization": f"Bearer {endpoint.api_key}"} if endpoint.kind.name == "gemini" else {}
        headers = await headers_for(endpoint, **as_openai)
        claim = Claim(endpoint) if endpoint.max_concurrency else None
        try:
            if claim:
                await claim.take()
            async with http.send(endpoint, url, headers, encode(body)) as response:
                return await http.read(response)
        finally:
            if claim:
                claim.release()


def embedders_of(model: str) -> dict[str, Embedder]:
    able = (provider for provider in Provider.objects.all() if provider.traits.embeddings_path)
    return {provider.id: ProviderEmbedder(provider.endpoint_for(model, window=0)) for provider in able}


def search_on(provider: Provider) -> list[str]:
    return ["search, as its embedding model"] if SearchSettings.current().provider == provider.id else []
