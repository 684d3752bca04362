"""What a large document holds, for a model that gets only its start. Lines count as in `workspace__read`."""

import re
from collections.abc import Iterator

from primer_site.core.documents.document import Document

MAX_ENTRIES = 40
ENTRY_LENGTH = 300
HEADING = re.compile(r"#{1,3} \S")


def outline_of(document: Document) -> str:
    pages, lines = len(document.pages), document.text.count("\n") + 1
    size = f"{pages:,} {document.page_word.lower()}s, {lines:,} lines." if pages > 1 else f"{lines:,} lines."
    entries = list(_pages(document) if pages > 1 or document.kind == "sheets" else _headings(document))
    if len(entries) > MAX_ENTRIES:
        size += f" These are {MAX_ENTRIES} of its {len(entries):,} parts, evenly spread."
        entries = [entries[number * len(entries) // MAX_ENTRIES] for number in range(MAX_ENTRIES)]
    return "\n".join([size, *(entry[:ENTRY_LENGTH] for entry in entries)])


def _pages(document: Document) -> Iterator[str]:
    line = 1
    for number, page in enumerate(document.pages, 1):
        lines = page.text.split("\n")
        about = page.title or page.text.strip().partition("\n")[0][:80]
        if document.kind == "sheets" and (rows := [each for each in lines if each.startswith("|")]):
            about += f", {len(rows):,} rows, of which the first is {rows[0]}"
        yield f"{document.page_word} {number} (line {line}): {about}"
        # Each page has a line before it, and an empty one after it.
        line += len(lines) + 2


def _headings(document: Document) -> Iterator[str]:
    for number, line in enumerate(document.text.split("\n"), 1):
        if HEADING.match(line):
            # The workspace tools read a web page's source, whose lines are others.
            yield line if document.kind == "html" else f"Line {number}: {line}"
