import asyncio
import importlib
from typing import Any

# Not `sys.modules`, which also holds a module that another thread is still importing.
_imported: dict[str, Any] = {}


async def import_in_thread(module: str) -> Any:
    """For a module that needs the MCP SDK or NumPy. They take time and memory, so they load at first use."""
    if module not in _imported:
        _imported[module] = await asyncio.to_thread(importlib.import_module, module)
    return _imported[module]
