"""A file as the text that a person would see in it, whatever its format or encoding."""

import codecs
import io
from typing import BinaryIO

from agents.workspaces.files import is_binary, size_of
from primer_site.core.documents.document import MAX_FILE_BYTES
from primer_site.core.documents.formats import is_packed
from primer_site.core.documents.plain_text import decode
from primer_site.core.documents.reader import read_document

START_BYTES = 1024


def as_utf8(name: str, file: BinaryIO) -> BinaryIO:
    """The file itself if it needs no converting, or is binary. Raises NotRead for a document that cannot be read."""
    start = file.read(START_BYTES)
    file.seek(0)
    if is_packed(start):
        return io.BytesIO(read_document(name, file.read(MAX_FILE_BYTES + 1)).text.encode())
    if size_of(file) > MAX_FILE_BYTES or not _may_be_text(start):
        return file
    return io.BytesIO(in_utf8(file.read(MAX_FILE_BYTES)))


def in_utf8(content: bytes) -> bytes:
    if content.isascii() or not _may_be_text(content):
        return content
    text, encoding = decode(content)
    return content if encoding == "utf-8" else text.encode(errors="replace")


def _may_be_text(content: bytes) -> bool:
    return content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or not is_binary(content)
