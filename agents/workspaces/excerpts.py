"""Cutting files and listings to what a model should get at once, with a note on how to get the rest."""

import codecs
import os
from collections.abc import Iterable
from typing import BinaryIO

from agents.workspaces.files import is_binary
from agents.workspaces.paths import FileError

MAX_RESULT_SIZE = 16_000
MAX_SKIPPED_BYTES = 64 * 2**20


def excerpt(file: BinaryIO, offset: int, start_line: int) -> str:
    size = file.seek(0, os.SEEK_END)
    if not size:
        return "[The file is empty.]"
    file.seek(min(offset, size))
    _skip_lines(file, start_line - 1)
    start, content = file.tell(), file.read(MAX_RESULT_SIZE)
    if not content:
        raise FileError(f"That is past the end of the file, which has {size:,} bytes.")
    if is_binary(content):
        raise FileError(f"The file is not text. It has {size:,} bytes, which a command could inspect.")
    if start + len(content) >= size:
        return content.decode("utf-8-sig", "replace")
    content = content[: content.rfind(b"\n") + 1] or content
    # Where one line fills the excerpt, this leaves a character that was cut in two for the next.
    text, used = codecs.utf_8_decode(content, "replace", False)
    end = start + used
    note = f"[Cut at byte {end:,} of {size:,}. For the rest, read again with offset={end}.]"
    return "\n".join([text.removeprefix("\ufeff"), note])


def _skip_lines(file: BinaryIO, count: int) -> None:
    skipped = 0
    while count and (block := file.read(2**16)):
        if (skipped := skipped + len(block)) > MAX_SKIPPED_BYTES:
            raise FileError(f"Lines are counted through {MAX_SKIPPED_BYTES // 2**20} MB at most. Use offset instead.")
        breaks = min(block.count(b"\n"), count)
        if not (count := count - breaks):
            file.seek(-len(block.split(b"\n", breaks)[-1]), 1)


def listing(lines: Iterable[str], *, when_empty: str, for_more: str) -> str:
    """Takes no more of `lines` than fits."""
    kept: list[str] = []
    size = 0
    for line in lines:
        if (size := size + len(line) + 1) > MAX_RESULT_SIZE:
            kept.append(f"[Cut after {len(kept):,} lines. {for_more}]")
            break
        kept.append(line)
    return "\n".join(kept) or when_empty
