"""What turns a text into a vector."""

from collections.abc import Callable, Sequence
from typing import Protocol

from primer_site.core.registry import Registry


class EmbeddingError(Exception):
    """Its text says what an admin should fix."""


class Embedder(Protocol):
    """Two that are equal behave alike, so search keeps what the first has done."""

    @property
    def name(self) -> str:
        """Vectors are stored under it, and compared only with others of the same name."""

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        """One vector for each text. Raises EmbeddingError."""


# Providers lie above this app. Given a model's name, each function gives its embedder on each provider, by id.
offers: Registry[Callable[[str], dict[str, Embedder]]] = Registry()


def offered(model: str = "") -> dict[str, Embedder]:
    return {provider: embedder for offer in offers for provider, embedder in offer(model).items()}
