"""Context windows, caps and abilities of well-known models, from LiteLLM's table. LiteLLM is not imported."""

import asyncio
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

from agents.providers.json_codec import decode
from agents.providers.kinds import LOCAL

TABLE = "litellm/model_prices_and_context_window_backup.json"
STARTER_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
STARTER_WINDOW = 8_192
FLAGS = (
    "reasoning",
    "adaptive_thinking",
    "thinking_always_on",
    "sampling_params",
    "prompt_caching",
    "native_structured_output",
)


class Known(NamedTuple):
    window: int | None = None
    sees_images: bool = False
    most_output: int | None = None
    # The names of the table's flags that are true, and of those that are false. Of most flags, neither is known.
    has: frozenset[str] = frozenset()
    lacks: frozenset[str] = frozenset()


def known_window(kind: str, model: str) -> int | None:
    if kind == LOCAL:
        return STARTER_WINDOW if model == STARTER_MODEL else None
    return known(kind, model).window


def sees_images(kind: str, model: str, stated: bool | None) -> bool:
    """`stated` is what the provider's list of models says, if it does."""
    return kind != LOCAL and (known(kind, model).sees_images if stated is None else stated)


def known(kind: str, model: str) -> Known:
    prefix = "vertex_ai" if kind == "vertex" else kind
    return _table().get(f"{prefix}/{model}") or _table().get(model) or Known()


async def load_table() -> None:
    """Reading it takes long enough to hold up other streams."""
    if not _table.cache_info().currsize:
        await asyncio.to_thread(_table)


def _flags(entry: dict[str, Any], value: bool) -> frozenset[str]:
    return frozenset(name for name in FLAGS if entry.get(f"supports_{name}", entry.get(name)) is value)


def litellm_table() -> dict[str, dict[str, Any]]:
    return decode(Path(str(distribution("litellm").locate_file(TABLE))).read_bytes())


@cache
def _table() -> dict[str, Known]:
    return {
        name: Known(
            int(entry["max_input_tokens"]),
            entry.get("supports_vision") is True,
            entry.get("max_output_tokens"),
            _flags(entry, True),
            _flags(entry, False),
        )
        for name, entry in litellm_table().items()
        if entry.get("mode") in ("chat", "responses") and isinstance(entry.get("max_input_tokens"), int | float)
    }
