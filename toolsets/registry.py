"""The toolsets that are code: primer's own, and those named in PRIMER_TOOLSETS."""

import re
from collections.abc import Iterable

from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from primer_site.core.registry import Registry
from toolsets.contract import SEPARATOR, Tool, Toolset

RESERVED_IDS = frozenset({"system", "workspace", "workspace_ext", "web", "knowledge", "memory"})
# A stored toolset may have taken one of these before it was reserved. Its tools then win over the built-in ones.
SHARED_IDS = frozenset({"knowledge", "memory"})
# A new stored toolset may take this one too, since it is the usual name of a well-known MCP server.
OPEN_IDS = frozenset({"memory"})
ID_RULE = "A toolset's id has up to 63 lower-case letters, digits, - and _, holds no __ and does not end in _."

in_code: Registry[Toolset] = Registry()


def is_valid_id(toolset_id: str) -> bool:
    """Whether a scoped id that starts with it splits back at its first separator."""
    return bool(re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", toolset_id)) and SEPARATOR not in f"{toolset_id}_"


def register(toolset: Toolset) -> None:
    """Call from AppConfig.ready(). Several toolsets may share an id, as long as their tools' names differ."""
    if toolset in in_code.under(toolset.id):
        return
    if not is_valid_id(toolset.id):
        raise ImproperlyConfigured(f"{toolset.id!r} cannot be used. {ID_RULE}")
    for tool in toolset.tools():
        if find(tool.id):
            raise ImproperlyConfigured(f"Two toolsets define the tool {tool.id}.")
    in_code.add(toolset, key=toolset.id)


def register_unless_taken(toolset: Toolset) -> None:
    """For a built-in toolset with a shared id. One in PRIMER_TOOLSETS that has a tool of the same name wins."""
    if not any(find(tool.id) for tool in toolset.tools()):
        register(toolset)


def register_paths(paths: Iterable[str]) -> None:
    for path in filter(None, map(str.strip, paths)):
        try:
            toolset = import_string(path)
        except Exception as error:
            raise ImproperlyConfigured(
                f"PRIMER_TOOLSETS: cannot import {path} ({error}). Name a toolset as module.variable, "
                "and put the module's folder on PYTHONPATH."
            ) from error
        if isinstance(toolset, type) or not isinstance(toolset, Toolset):
            raise ImproperlyConfigured(f"PRIMER_TOOLSETS: {path} is not a toolset, such as FunctionToolset('shop').")
        if toolset.id in RESERVED_IDS - SHARED_IDS:
            raise ImproperlyConfigured(f"PRIMER_TOOLSETS: {path} has the id {toolset.id}, which primer reserves.")
        register(toolset)


def hides_stored(toolset_id: str) -> bool:
    return bool(in_code.under(toolset_id)) and toolset_id not in SHARED_IDS


def ids() -> set[str]:
    return {toolset.id for toolset in in_code}


def tools() -> list[Tool]:
    return [tool for toolset in in_code for tool in toolset.tools()]


def find(tool_id: str) -> Tool | None:
    toolset_id, _, name = tool_id.partition(SEPARATOR)
    return next((tool for each in in_code.under(toolset_id) for tool in each.tools() if tool.name == name), None)
