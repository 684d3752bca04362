"""Word files, from their XML. python-docx's own text leaves out tracked insertions, form fields and text boxes."""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from primer_site.core.documents.document import Page
from primer_site.core.documents.tables import as_table

PARAGRAPH, TABLE, ROW, CELL, TEXT, VALUE = map(qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:t", "w:val"))
SIGNS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# Formatting, what was deleted or moved away, and the second copy of a text box that older versions of Word read.
UNREAD = {
    *map(qn, ("w:pPr", "w:del", "w:moveFrom")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
BESIDE_THE_BODY = ("/header", "/footer", "/footnotes", "/endnotes")


def pages_of(data: bytes) -> Iterator[Page]:
    document = docx.Document(io.BytesIO(data))
    markers = {style.style_id: _marker(style.name or "") for style in document.styles}
    parts = [link.target_part for link in document.part.rels.values() if link.reltype.endswith(BESIDE_THE_BODY)]
    beside = dict.fromkeys(block for part in parts for block in _blocks(parse_xml(part.blob), {}))
    yield Page("\n\n".join([*_blocks(document.element.body, markers), *beside]))


def _marker(style_name: str) -> str:
    if heading := re.fullmatch(r"heading ([1-6])|title", style_name, re.IGNORECASE):
        return "#" * int(heading[1] or 1) + " "
    return "- " if style_name.startswith(("List Bullet", "List Number")) else ""


def _blocks(parent: Any, markers: dict[str, str]) -> Iterator[str]:
    for block in _nearest(parent, PARAGRAPH, TABLE):
        if block.tag == TABLE:
            yield as_table(list(_cells(row)) for row in _nearest(block, ROW))
        elif text := _text(block).strip():
            is_listed = block.find(f"{qn('w:pPr')}/{qn('w:numPr')}") is not None
            yield (markers.get(_setting(block, "w:pPr", "w:pStyle"), "") or "- " * is_listed) + text


def _cells(row: Any) -> Iterator[str]:
    for cell in _nearest(row, CELL):
        yield " ".join(_blocks(cell, {}))
        yield from [""] * (min(int(_setting(cell, "w:tcPr", "w:gridSpan") or 1), 64) - 1)


def _setting(element: Any, *path: str) -> str:
    found = element.find("/".join(map(qn, path)))
    return "" if found is None else found.get(VALUE, "")


def _nearest(parent: Any, *tags: str) -> Iterator[Any]:
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in UNREAD:
            yield from _nearest(child, *tags)


def _text(paragraph: Any) -> str:
    return "".join(
        f"\n{_text(each)}\n" if each.tag == PARAGRAPH else SIGNS.get(each.tag) or each.text or ""
        for each in _nearest(paragraph, TEXT, PARAGRAPH, *SIGNS)
    )
