"""Reading an uploaded file: a picture that any provider accepts, or a document's text."""

from dataclasses import dataclass

from django.core.exceptions import ValidationError

from agents.runs.prompt.attachments import TEXT
from agents.workspaces.writing import MAX_FILE_BYTES
from chats.outlines import outline_of
from primer_site.core.documents.document import Document, Page
from primer_site.core.documents.formats import OLD_OFFICE, is_packed
from primer_site.core.documents.plain_text import decode
from primer_site.core.documents.reader import NotRead, read_document
from primer_site.core.errors import TooLarge
from primer_site.core.files.pictures import read_picture
from primer_site.core.text import storable

_OFFICE = "application/vnd.openxmlformats-officedocument"
OPEN_SHEETS = "application/vnd.oasis.opendocument.spreadsheet"
MEDIA_TYPES = {
    "pdf": "application/pdf",
    "word": f"{_OFFICE}.wordprocessingml.document",
    "slides": f"{_OFFICE}.presentationml.presentation",
    "sheets": f"{_OFFICE}.spreadsheetml.sheet",
}


@dataclass(frozen=True)
class Upload:
    media_type: str
    # What is stored.
    data: bytes
    text: str = ""
    outline: str = ""


def read_upload(name: str, data: bytes) -> Upload:
    """Slow, so never call it in a transaction."""
    if len(data) > MAX_FILE_BYTES:
        raise TooLarge(f"{name} is larger than {MAX_FILE_BYTES // 2**20} MB.")
    try:
        if picture := read_picture(name, data):
            return Upload(picture.media_type, picture.data)
        document = _read(name, data)
    except ValidationError as error:
        raise ValidationError({"file": error}) from None
    return Upload(_media_type(document, data), data, document.text, outline_of(document))


def _read(name: str, data: bytes) -> Document:
    try:
        return read_document(name, data)
    except NotRead as refusal:
        if refusal.code == "empty" and not is_packed(data) and (source := decode(data)[0]).strip():
            # A web page that is all script or markup.
            return Document("text", (Page(storable(source)),))
        if refusal.code == "too_large":
            raise
        raise ValidationError(refusal.detail, refusal.code) from None


def _media_type(document: Document, data: bytes) -> str:
    if data.startswith(OLD_OFFICE):
        return "application/vnd.ms-excel"
    if document.kind == "sheets" and OPEN_SHEETS.encode() in data[:200]:
        return OPEN_SHEETS
    return MEDIA_TYPES.get(document.kind, TEXT)
