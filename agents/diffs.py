"""What changed from one version of an agent to the next."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Literal

from agents.models import SETTINGS, AgentVersion, label_of

CONTEXT_LINES = 2
# Matching is quadratic at worst. Past this many lines, a text is shown as removed and added whole.
MAX_MATCHED_LINES = 2_000


@dataclass(frozen=True)
class Line:
    kind: Literal["added", "removed", "same", "gap"]
    text: str = ""


@dataclass(frozen=True)
class Change:
    label: str
    lines: list[Line]


def changes_between(older: AgentVersion | None, newer: AgentVersion) -> list[Change]:
    """With no `older`, everything that is set counts as added."""
    changes = []
    for name in SETTINGS:
        before, after = (_lines(older, name) if older else []), _lines(newer, name)
        if before != after:
            lines = _tool_lines(before, after) if name == "tools" else list(text_lines(before, after))
            changes.append(Change(label_of(name), lines))
    return changes


def _lines(version: AgentVersion, name: str) -> list[str]:
    value = getattr(version, name)
    if name in ("starters", "tools", "collections", "skills", "groups"):
        return value
    if name == "fallbacks":
        return [f"{each['provider']}/{each['model']}" for each in value]
    if name == "output_schema" and value is not None:
        return json.dumps(value, indent=2, ensure_ascii=False).split("\n")
    if name == "system_prompt":
        lines: list[str] = []
        for number, part in enumerate(value, start=1):
            lines += [f"── part {number} ──"] * (number > 1) + part.split("\n")
        return lines
    return [] if value in (None, "") else str(value).split("\n")


def _tool_lines(before: Sequence[str], after: Sequence[str]) -> list[Line]:
    removed = [Line("removed", tool) for tool in sorted(set(before) - set(after))]
    added = [Line("added", tool) for tool in sorted(set(after) - set(before))]
    return removed + added or [Line("same", "The same tools, in another order")]


def text_lines(before: Sequence[str], after: Sequence[str], context: int | None = CONTEXT_LINES) -> Iterator[Line]:
    """With no `context`, no unchanged line is left out."""
    if max(len(before), len(after)) > MAX_MATCHED_LINES:
        yield from (Line("removed", text) for text in before)
        yield from (Line("added", text) for text in after)
        return
    matcher = SequenceMatcher(None, before, after)
    groups: list[Any] = [matcher.get_opcodes()] if context is None else list(matcher.get_grouped_opcodes(context))
    for index, group in enumerate(groups):
        if index:
            yield Line("gap")
        for tag, old_start, old_end, new_start, new_end in group:
            if tag == "equal":
                yield from (Line("same", text) for text in before[old_start:old_end])
            else:
                yield from (Line("removed", text) for text in before[old_start:old_end])
                yield from (Line("added", text) for text in after[new_start:new_end])
