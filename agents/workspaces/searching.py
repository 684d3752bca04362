"""Finding files by name and by content. Patterns run in RE2, whose time is linear in the text, whatever the pattern."""

import codecs
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import re2

from agents.workspaces.files import children_of, entry_at, is_binary, open_at
from agents.workspaces.paths import MAX_DEPTH, FileError, NoSuchFile, Place, locate
from agents.workspaces.texts import as_utf8
from primer_site.core.documents.reader import NotRead

SEARCH_SECONDS = 10
MAX_PATTERN_STEPS = 10_000
# A longer line is searched in pieces.
MAX_LINE_BYTES = 2**15
SHOWN_LINE_BYTES = 300
SKIPPED_FOLDERS = frozenset({".git", ".venv", "node_modules", "__pycache__", ".primer"})

_GLOB_TOKEN = re.compile(r"\*\*/|\*\*|\[[^\]]+\]|\{[^{}]*\}|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class OutOfTime(Exception):
    pass


def find_by_name(root: Path, pattern: str) -> Iterator[str]:
    # The folders before the first wildcard are a path like any other.
    base = re.split(r"[*?\[{]", pattern)[0].rpartition("/")[0]
    rest = pattern.removeprefix(f"{base}/") if base else pattern
    if rest.startswith("/") or ".." in rest.split("/"):
        raise FileError(f"{pattern} leads outside the workspace. Use a pattern relative to its top.", "outside")
    matcher = _compile(f"(?s){_translate(rest.rstrip('/'))}")
    depth = MAX_DEPTH if "**" in rest else min(rest.count("/") + 1, MAX_DEPTH)
    try:
        with suppress(NoSuchFile), locate(root, base) as top:
            for place in _descend(top, depth, time.monotonic() + SEARCH_SECONDS):
                if matcher.fullmatch(os.fsencode(place.path.removeprefix(top.path).lstrip("/"))):
                    yield place.path
    except OutOfTime:
        yield f"[Stopped after {SEARCH_SECONDS} s. Start the pattern with a folder to search less.]"


def find_by_content(root: Path, pattern: str, path: str) -> Iterator[str]:
    matcher = _compile(pattern)
    deadline = time.monotonic() + SEARCH_SECONDS
    try:
        with locate(root, path) as top:
            if entry_at(top).kind != "folder":
                yield from _matching_lines(top, matcher, deadline)
                return
            for place in _descend(top, MAX_DEPTH, deadline):
                # Folders, links, pipes and files that are gone by now are passed over.
                try:
                    with suppress(OSError, FileError):
                        yield from _matching_lines(place, matcher, deadline)
                except NotRead as refusal:
                    if refusal.code not in ("unsupported_type", "empty"):
                        yield f"[Not searched: {refusal.detail}]"
    except OutOfTime:
        yield f"[Stopped after {SEARCH_SECONDS} s. Give a narrower path to search less.]"


def _translate(glob: str) -> str:
    parts = []
    for token in _GLOB_TOKEN.findall(glob):
        if token in _WILDCARDS:
            parts.append(_WILDCARDS[token])
        elif len(token) == 1:
            parts.append(re2.escape(token))
        elif token.startswith("["):
            parts.append(re.sub(r"^\[!", "[^", token))
        else:
            parts.append(f"(?:{'|'.join(map(_translate, token[1:-1].split(',')))})")
    return "".join(parts)


def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    try:
        matcher = re2.compile(pattern.encode(), options)
    except re2.error as error:
        raise FileError(
            f"The pattern is not valid: {os.fsdecode(error.args[0])}. Backreferences and lookaround are not supported."
        ) from None
    if matcher.programsize > MAX_PATTERN_STEPS:
        raise FileError("The pattern is too complex. Use smaller counts in {…}, or fewer alternatives.")
    return matcher


def _descend(top: Place, depth: int, deadline: float) -> Iterator[Place]:
    # Opening anything but a real, readable folder fails, which ends that branch.
    with suppress(OSError), children_of(top) as children:
        for child in children:
            _check(deadline)
            yield child
            if depth > 1 and child.name not in SKIPPED_FOLDERS:
                yield from _descend(child, depth - 1, deadline)


def _matching_lines(place: Place, matcher: Any, deadline: float) -> Iterator[str]:
    with open_at(place) as stored:
        file, number = as_utf8(place.path, stored), 1
        while (piece := file.readline(MAX_LINE_BYTES)) and not is_binary(piece):
            _check(deadline)
            line = piece.rstrip(b"\r\n").removeprefix(codecs.BOM_UTF8)
            if match := matcher.search(line):
                yield f"{place.path}:{number}:{_around(line, match.start())}"
            number += piece.endswith(b"\n")


def _around(line: bytes, position: int) -> str:
    start = max(min(position - SHOWN_LINE_BYTES // 3, len(line) - SHOWN_LINE_BYTES), 0)
    end = start + SHOWN_LINE_BYTES
    return "…" * (start > 0) + line[start:end].decode(errors="replace") + "…" * (end < len(line))


def _check(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise OutOfTime
