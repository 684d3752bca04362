import asyncio
import importlib
from typing import Any

_ready: dict[str, Any] = {}


async def loaded(module: str) -> Any:
    """The MCP SDK takes a second and tens of megabytes to import, which only a team that uses it should pay."""
    if module not in _ready:
        _ready[module] = await asyncio.to_thread(importlib.import_module, module)
    return _ready[module]
