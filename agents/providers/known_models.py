"""Context windows and vision support of well-known models, from LiteLLM's table. LiteLLM is not imported."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

from agents.providers.json_codec import decode
from agents.providers.kinds import LOCAL

TABLE = "litellm/model_prices_and_context_window_backup.json"
STARTER_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
STARTER_WINDOW = 8_192


class Known(NamedTuple):
    window: int | None = None
    sees_images: bool = False
    most_output: int | None = None


def known_window(kind: str, model: str) -> int | None:
    if kind == LOCAL:
        return STARTER_WINDOW if model == STARTER_MODEL else None
    return _known(kind, model).window


def sees_images(kind: str, model: str, stated: bool | None) -> bool:
    """`stated` is what the provider's list of models says, if it does."""
    return kind != LOCAL and (_known(kind, model).sees_images if stated is None else stated)


def most_output(kind: str, model: str) -> int | None:
    return _known(kind, model).most_output


def _known(kind: str, model: str) -> Known:
    return _table().get(f"{kind}/{model}") or _table().get(model) or Known()


def litellm_table() -> dict[str, dict[str, Any]]:
    return decode(Path(str(distribution("litellm").locate_file(TABLE))).read_bytes())


@cache
def _table() -> dict[str, Known]:
    return {
        name: Known(
            int(entry["max_input_tokens"]), entry.get("supports_vision") is True, entry.get("max_output_tokens")
        )
        for name, entry in litellm_table().items()
        if entry.get("mode") in ("chat", "responses") and isinstance(entry.get("max_input_tokens"), int | float)
    }
