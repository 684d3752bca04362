"""From an uploaded file to what is stored: text, or a picture that any provider accepts. Its name decides nothing."""

import io

from django.core.exceptions import ValidationError

from agents.runs.limits import MAX_MESSAGE_LENGTH
from agents.runs.prompt.attachments import TEXT
from primer_site.core.errors import TooLarge
from primer_site.core.files.pictures import Content, read_picture

MAX_FILE_BYTES = 10 * 2**20


def read_upload(name: str, data: bytes) -> Content:
    if len(data) > MAX_FILE_BYTES:
        raise TooLarge(f"{name} is larger than {MAX_FILE_BYTES // 2**20} MB.")
    try:
        return read_picture(name, data) or _as_text(name, data)
    except ValidationError as error:
        raise ValidationError({"file": error}) from None


def _as_text(name: str, data: bytes) -> Content:
    neither = _unusable(f"{name} is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image.", "unsupported_type")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise neither from None
    if "\x00" in text:
        raise neither
    if not text.strip():
        raise _unusable(f"{name} is empty.", "empty")
    if len(text) > MAX_MESSAGE_LENGTH:
        raise TooLarge(f"{name} has {len(text):,} characters, and the limit is {MAX_MESSAGE_LENGTH:,}.")
    return Content(TEXT, text.encode())


def _unusable(detail: str, code: str) -> ValidationError:
    return ValidationError(detail, code)
