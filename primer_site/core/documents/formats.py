"""Which format a file has, and reading it. This runs in the child process."""

import io
import re
from collections.abc import Iterable
from importlib import import_module
from zipfile import ZipFile

from primer_site.core.documents import document as limits
from primer_site.core.documents.document import Document, Page, Unreadable, has_password, too_large
from primer_site.core.documents.plain_text import decode
from primer_site.core.documents.web_pages import text_of_html
from primer_site.core.text import storable

ZIP, OLD_OFFICE, PDF = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF-"
# Each is imported at its first use.
READERS = {"pdf": "pdfs", "word": "word", "slides": "slides", "sheets": "sheets"}
KIND_BY_FOLDER = {"word": "word", "ppt": "slides", "xl": "sheets"}
HTML_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)\b", re.IGNORECASE)
CONTROLS = re.compile("[\0-\x06\x0e-\x19]")
KINDS_READ = "PDF, Word (.docx), PowerPoint (.pptx), Excel, OpenDocument sheets, HTML and text"
UNSUPPORTED = Unreadable(f"is of a kind that primer cannot read. It reads {KINDS_READ}.", "unsupported_type")
DAMAGED = Unreadable("is damaged or cut off. Save it again.", "damaged")


def is_packed(start: bytes) -> bool:
    """Whether a file that starts so is a PDF or an office file, and not text."""
    return start.startswith((ZIP, OLD_OFFICE)) or bool(re.match(rb"[\s\xef\xbb\xbf]*%PDF-", start[:1024]))


def read(name: str, data: bytes) -> Document:
    """The content says what it is. The name only tells a piece of HTML from text."""
    try:
        if is_packed(data):
            kind = _kind_of(data)
            pages = _cleaned(import_module(f"{__package__}.{READERS[kind]}").pages_of(data))
        else:
            kind, text = _from_text(name.lower(), data)
            pages = _cleaned([Page(text)])
    except (Unreadable, MemoryError):
        raise
    except Exception as error:
        if "content type is" in str(error):
            raise Unreadable("is a template or has macros. Save it as .docx or .pptx.", "unsupported_type") from None
        if "Cell limit" in str(error):
            raise too_large("has cells that lie too far apart") from None
        is_deep = isinstance(error, RecursionError) or "Excessive depth" in str(error)
        raise (too_large("is nested too deeply") if is_deep else DAMAGED) from None
    if any(page.text.strip() for page in pages):
        return Document(kind, pages)
    if kind == "pdf":
        raise Unreadable("has no text. If it is a scan, run text recognition (OCR) on it first.", "no_text")
    raise Unreadable("is empty." if kind == "text" else "has no text.", "empty")


def _kind_of(data: bytes) -> str:
    if data.startswith(ZIP):
        return _kind_in_zip(ZipFile(io.BytesIO(data)))
    if not data.startswith(OLD_OFFICE):
        return "pdf"
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise has_password()
    if any(stream.encode("utf-16-le") in data for stream in ("WordDocument", "PowerPoint Document")):
        raise Unreadable("is in an old format of Word or PowerPoint. Save it as .docx or .pptx.", "unsupported_type")
    return "sheets"


def _kind_in_zip(archive: ZipFile) -> str:
    parts = archive.infolist()
    if len(parts) > limits.MAX_PARTS:
        raise too_large(f"has more than {limits.MAX_PARTS:,} parts")
    if sum(part.file_size for part in parts) > limits.MAX_UNPACKED_BYTES:
        raise too_large(f"unpacks to more than {limits.MAX_UNPACKED_BYTES // 2**20} MB")
    names = archive.namelist()
    if "mimetype" in names and b"spreadsheet" in archive.read("mimetype"):
        return "sheets"
    for folder, kind in KIND_BY_FOLDER.items():
        if "[Content_Types].xml" in names and any(name.startswith(f"{folder}/") for name in names):
            return kind
    raise UNSUPPORTED


def _from_text(name: str, data: bytes) -> tuple[str, str]:
    text, _ = decode(data)
    # One export in many has a stray NUL, and any other kind of file has such bytes all over.
    if len(CONTROLS.findall(text, 0, 100_000)) > min(len(text), 100_000) // 80 or text.startswith("{\\rtf"):
        raise UNSUPPORTED
    if name.endswith((".pdf", ".docx", ".pptx")) and text.strip():
        raise DAMAGED
    # Some systems export a table as HTML, and name it as Excel's.
    if name.endswith((".html", ".htm", ".xhtml")) or HTML_START.match(text) or (name.endswith(".xls") and "<t" in text):
        return "html", text_of_html(decode(data, is_html=True)[0])
    return "text", text


def _cleaned(pages: Iterable[Page]) -> tuple[Page, ...]:
    kept: list[Page] = []
    length = 0
    for page in pages:
        if (length := length + len(page.text)) > limits.MAX_CHARACTERS:
            raise too_large(f"has more than {limits.MAX_CHARACTERS:,} characters")
        if len(kept) == limits.MAX_PAGES:
            raise too_large(f"has more than {limits.MAX_PAGES:,} pages")
        kept.append(Page(storable(page.text.replace("\r\n", "\n").replace("\r", "\n")), storable(page.title[:200])))
    return tuple(kept)
