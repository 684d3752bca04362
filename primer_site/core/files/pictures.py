"""From an image file to a picture that any model's provider accepts."""

import io
from dataclasses import dataclass
from functools import cache

from django.core.exceptions import ValidationError
from PIL import Image, UnidentifiedImageError

from primer_site.core.errors import TooLarge
from primer_site.core.files.pixels import on_a_background, upright_rgba

FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "HEIF"]
MAX_PIXELS = 50_000_000
# Providers scale a larger picture down anyway, or refuse it.
LONGEST_SIDE = 1_568
LARGEST_PNG_BYTES = 1_500_000


@dataclass(frozen=True)
class Content:
    media_type: str
    data: bytes


def read_picture(name: str, data: bytes) -> Content | None:
    """None if it is no image. Raises ValidationError or TooLarge."""
    _load_heic_decoder()
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return _redrawn(picture)
    except UnidentifiedImageError:
        return None
    except Image.DecompressionBombError:
        raise TooLarge(f"{name} has more than {MAX_PIXELS // 10**6} megapixels.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ValidationError(f"The image {name} is damaged: {str(error).strip()}.", "damaged") from None


@cache
def _load_heic_decoder() -> None:
    """At the first picture, since its libraries are large."""
    from pillow_heif import register_heif_opener

    register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _redrawn(picture: Image.Image) -> Content:
    """Only the pixels are kept, the right way up. A photo's place and time do not reach a provider."""
    is_photo = picture.format in ("JPEG", "MPO", "HEIF")
    upright = upright_rgba(picture)
    upright.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    pixels = on_a_background(upright)
    if not is_photo and len(png := _encoded(pixels, "PNG")) <= LARGEST_PNG_BYTES:
        return Content("image/png", png)
    return Content("image/jpeg", _encoded(pixels, "JPEG"))


def _encoded(pixels: Image.Image, image_format: str) -> bytes:
    pixels.save(buffer := io.BytesIO(), image_format, quality=85)
    return buffer.getvalue()
