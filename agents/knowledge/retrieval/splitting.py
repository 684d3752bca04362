"""From a file to its pages and passages. It runs in the reader's child process, which keeps it from slowing turns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from semantic_text_splitter import TextSplitter

from agents.knowledge.retrieval import terms
from primer_site.core.documents import formats

PASSAGE_LENGTH, OVERLAP = 1_500, 150
MAX_HEADING_LENGTH = 400
HEADING_OR_CODE = re.compile(r"^```(?s:.*?)(?:^```|\Z)|^(#{1,6}) +(.{1,300})$", re.MULTILINE)


@dataclass(frozen=True)
class Piece:
    page: int
    start: int
    end: int
    # What it stands under: headings, and a table's first row.
    heading: str
    # In hexadecimal.
    terms: str


def read_and_split(path: str, data: bytes) -> dict[str, Any]:
    document, pieces = formats.read(path, data), []
    is_table = document.kind == "sheets" or path.lower().endswith((".csv", ".tsv"))
    name = path.rpartition(".")[0] or path
    for number, page in enumerate(document.pages, 1):
        for start, end, heading in _spans(page.text, is_table):
            found_by = terms.packed(f"{name}\n{heading}\n{page.text[start:end]}")
            pieces.append(Piece(number, start, end, heading, found_by.hex()))
    return {"document": document, "pieces": pieces}


def _spans(text: str, is_table: bool) -> Iterator[tuple[int, int, str]]:
    """A passage never crosses a heading, and the first under one starts with it."""
    splitter = TextSplitter(PASSAGE_LENGTH, 0 if is_table else OVERLAP)
    headings = [found for found in HEADING_OR_CODE.finditer(text) if found[1]]
    trail: dict[int, str] = {}
    for heading, following in zip_longest([None, *headings], headings):
        top, begin = heading.span() if heading else (0, 0)
        level, body = len(heading[1]) if heading else 0, text[begin : following.start() if following else None]
        above = [title for depth, title in trail.items() if depth < level]
        if heading:
            trail = {depth: title for depth, title in trail.items() if depth < level} | {level: heading[2]}
        chunks = splitter.chunk_indices(body)
        if heading and not chunks and not (following and len(following[1]) > level):
            yield top, begin, _joined(above)
        later = _joined([*trail.values(), *([_header_in(chunks[0][1])] if is_table and chunks else [])])
        for place, (offset, chunk) in enumerate(chunks):
            start, end = begin + offset, begin + offset + len(chunk)
            yield (start, end, later) if place else (top if heading else start, end, _joined(above))


def _header_in(table: str) -> str:
    """The first of the fullest rows near its top, since a title may stand above it."""
    between = re.escape(max("|;\t,", key=table.count))
    return max(table.splitlines()[:10], key=lambda row: sum(bool(cell.strip()) for cell in re.split(between, row)))


def _joined(headings: list[str]) -> str:
    return " > ".join(headings)[:MAX_HEADING_LENGTH]
