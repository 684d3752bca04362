"""From an uploaded file to what is stored: text, or a picture that any provider accepts. Its name decides nothing."""

import io
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from PIL import Image, UnidentifiedImageError

from agents.runs.limits import MAX_MESSAGE_LENGTH
from agents.runs.prompt.attachments import TEXT
from chats.pixels import on_a_background, upright_rgba
from primer_site.core.errors import TooLarge

MAX_FILE_BYTES = 10 * 2**20
FORMATS = ["PNG", "JPEG", "GIF", "WEBP"]
MAX_PIXELS = 50_000_000
# Providers scale a larger picture down anyway, or refuse it.
LONGEST_SIDE = 1_568
LARGEST_PNG_BYTES = 1_500_000


@dataclass(frozen=True)
class Content:
    media_type: str
    data: bytes


def read_upload(name: str, data: bytes) -> Content:
    if len(data) > MAX_FILE_BYTES:
        raise TooLarge(f"{name} is larger than {MAX_FILE_BYTES // 2**20} MB.")
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return _redrawn(picture)
    except UnidentifiedImageError:
        return _as_text(name, data)
    except Image.DecompressionBombError:
        raise TooLarge(f"{name} has more than {MAX_PIXELS // 10**6} megapixels.") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise _unusable(f"The image {name} is damaged: {error}.", "damaged") from None


def _redrawn(picture: Image.Image) -> Content:
    """Only the pixels are kept, the right way up. A photo's place and time do not reach a provider."""
    is_photo = picture.format in ("JPEG", "MPO")
    upright = upright_rgba(picture)
    upright.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    pixels = on_a_background(upright)
    if not is_photo and len(png := _encoded(pixels, "PNG")) <= LARGEST_PNG_BYTES:
        return Content("image/png", png)
    return Content("image/jpeg", _encoded(pixels, "JPEG"))


def _encoded(pixels: Image.Image, image_format: str) -> bytes:
    pixels.save(buffer := io.BytesIO(), image_format, quality=85)
    return buffer.getvalue()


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
    return ValidationError({"file": ValidationError(detail, code)})
