"""The context windows of well-known models, from the table that LiteLLM ships. LiteLLM itself is not imported."""

from functools import cache
from importlib.metadata import distribution

from agents.providers.codec import decode
from agents.providers.kinds import LOCAL

TABLE = "litellm/model_prices_and_context_window_backup.json"
STARTER_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
STARTER_WINDOW = 8_192


def known_window(kind: str, model: str) -> int | None:
    if kind == LOCAL:
        return STARTER_WINDOW if model == STARTER_MODEL else None
    windows = _table()
    return windows.get(f"{kind}/{model}") or windows.get(model)


@cache
def _table() -> dict[str, int]:
    entries = decode(distribution("litellm").locate_file(TABLE).read_bytes())
    return {
        name: int(entry["max_input_tokens"])
        for name, entry in entries.items()
        if entry.get("mode") in ("chat", "responses") and isinstance(entry.get("max_input_tokens"), int | float)
    }
