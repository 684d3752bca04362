from collections.abc import Iterator

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD

from primer_site.core.documents.document import MAX_PAGES, Page, Unreadable, too_large

# How PDFium marks the hyphen of a word that was broken at the end of a line.
BROKEN_WORD = str.maketrans("", "", "\x02\ufffe")
HAS_PASSWORD = Unreadable("has a password. Save a copy without one.", "password")


def pages_of(data: bytes) -> Iterator[Page]:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == FPDF_ERR_PASSWORD:
            raise HAS_PASSWORD from None
        raise
    with pdf:
        if len(pdf) > MAX_PAGES:
            raise too_large(f"has more than {MAX_PAGES:,} pages")
        titles: dict[int, str] = {}
        for bookmark in pdf.get_toc():
            if target := bookmark.get_dest():
                titles.setdefault(target.get_index(), bookmark.get_title())
        for index, page in enumerate(pdf):
            yield Page(page.get_textpage().get_text_range().translate(BROKEN_WORD), titles.get(index, ""))
            page.close()
