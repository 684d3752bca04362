import re
import string
from collections.abc import Iterator

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD

from primer_site.core.documents.document import MAX_PAGES, Page, has_password, too_large

# How PDFium marks the hyphen of a word that was broken at the end of a line.
BREAK = re.compile("[\x02\ufffe]")


def pages_of(data: bytes) -> Iterator[Page]:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == FPDF_ERR_PASSWORD:
            raise has_password() from None
        raise
    with pdf:
        if len(pdf) > MAX_PAGES:
            raise too_large(f"has more than {MAX_PAGES:,} pages")
        titles: dict[int, str] = {}
        for bookmark in pdf.get_toc():
            if target := bookmark.get_dest():
                titles.setdefault(target.get_index(), bookmark.get_title())
        for index, page in enumerate(pdf):
            yield Page(re.sub(r"\S+", _joined, page.get_textpage().get_text_range()), titles.get(index, ""))
            page.close()


def _joined(word: re.Match[str]) -> str:
    """In a code, a name or an address, the hyphen is the word's own."""
    if not BREAK.search(word[0]):
        return word[0]
    letters = BREAK.sub("", word[0]).strip(string.punctuation)
    return BREAK.sub("" if letters.isalpha() and letters[1:].islower() else "-", word[0])
