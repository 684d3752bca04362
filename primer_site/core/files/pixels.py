"""A picture in any mode, as the plain RGB that a person would see."""

import io
from contextlib import suppress

from PIL import Image, ImageCms, ImageOps
from PIL.PngImagePlugin import PngImageFile

# The greys that may go behind a transparent picture. The first is used unless it hides something.
BACKGROUNDS = (255, 32, 128)
# A pixel whose brightness is this near the background's cannot be made out.
LEAST_CONTRAST = 48
NEGLIGIBLE = 0.005
_SRGB = ImageCms.createProfile("sRGB")


def upright_rgba(picture: Image.Image) -> Image.Image:
    """The picture must not have been loaded yet."""
    _scale_transparent_colour(picture)
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):
        return _from_16_bit_grey(picture)
    rgba = picture.convert("RGBA")
    if picture.mode in ("CMYK", "RGB", "RGBA") and (profile := picture.info.get("icc_profile")):
        # A viewer ignores a profile that it cannot use, too.
        with suppress(ImageCms.PyCMSError):
            source, mode = (picture, "RGB") if picture.mode == "CMYK" else (rgba, "RGBA")
            transform = ImageCms.buildTransform(io.BytesIO(profile), _SRGB, source.mode, mode)
            return transform.apply(source).convert("RGBA")
    return rgba


def _scale_transparent_colour(picture: Image.Image) -> None:
    """Pillow brings a PNG's pixels to 8 bits, and leaves the colour that stands for transparent as the file has it."""
    if not isinstance(picture, PngImageFile) or (colour := picture.info.get("transparency")) is None:
        return
    stored_as = str(picture.tile[0].args) if picture.tile else ""
    if stored_as == "RGB;16B":
        picture.info["transparency"] = tuple(value >> 8 for value in colour)
    elif factor := {"L;2": 85, "L;4": 17}.get(stored_as):
        picture.info["transparency"] = colour * factor


def _from_16_bit_grey(picture: Image.Image) -> Image.Image:
    """Pillow's own conversion makes white of every value above 255."""
    import numpy as np  # Here, since it would add 20 MB to every process.

    values = np.asarray(picture)
    grey = Image.fromarray((values >> 8).astype(np.uint8))
    if "transparency" in picture.info:
        grey.putalpha(Image.fromarray(values != picture.info["transparency"]))
    return grey.convert("RGBA")


def on_a_background(rgba: Image.Image) -> Image.Image:
    """Providers drop transparency, each in its own way. Only the pixels are kept."""
    import numpy as np

    brightness, opacity = np.asarray(rgba.convert("L"), np.int16), np.asarray(rgba.getchannel("A"))

    def hidden_by(grey: int) -> float:
        return max(float(opacity[abs(brightness - grey) < LEAST_CONTRAST].sum()), NEGLIGIBLE * float(opacity.sum()))

    grey = min(BACKGROUNDS, key=hidden_by)
    pixels = Image.new("RGB", rgba.size, (grey, grey, grey))
    pixels.paste(rgba, mask=rgba)
    return pixels
