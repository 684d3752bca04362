import io
from collections.abc import Iterator
from typing import Any

import pptx
from pptx.shapes.group import GroupShape

from primer_site.core.documents.document import Page
from primer_site.core.documents.tables import as_table


def pages_of(data: bytes) -> Iterator[Page]:
    for slide in pptx.Presentation(io.BytesIO(data)).slides:
        heading = slide.shapes.title
        title = " ".join(heading.text.split()) if heading else ""
        frame = slide.has_notes_slide and slide.notes_slide.notes_text_frame
        notes = f"Notes: {frame.text}" if frame and frame.text.strip() else ""
        blocks = [title and f"# {title}", *_blocks(shape for shape in slide.shapes if shape != heading), notes]
        yield Page("\n\n".join(filter(str.strip, blocks)).replace("\v", "\n"), title)


def _blocks(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _blocks(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield as_table([cell.text for cell in row.cells] for row in shape.table.rows)
