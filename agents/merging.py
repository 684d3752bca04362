"""Two people edited the same version. This lays the later edit over the earlier one, for its author to review."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agents.models import Settings


@dataclass(frozen=True)
class Merge:
    # The settings whose typed value gives way, with what replaces it.
    values: dict[str, Any]
    # The settings that both changed, in different ways. The typed value stays.
    clashes: list[str]


def merge(base: Settings, saved: Settings, typed: Mapping[str, Any]) -> Merge:
    """A setting that is missing from `typed` did not pass validation, and so counts as changed."""
    original, theirs = base.settings(), saved.settings()
    values, clashes = {}, []
    for name in saved.differences(base):
        if name not in typed:
            clashes.append(name)
        elif name == "tools":
            # Tool by tool, so that one that they denied does not come back with an unrelated tick.
            ticked, unticked = set(typed[name]) - set(base.tools), set(base.tools) - set(typed[name])
            values[name] = sorted((set(saved.tools) | ticked) - unticked)
        elif typed[name] == original[name]:
            values[name] = theirs[name]
        elif typed[name] != theirs[name]:
            clashes.append(name)
    return Merge(values, clashes)
