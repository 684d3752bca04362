"""The model gets what a person sees, in whatever mode a picture was saved."""

import io
import struct
import zlib

import pytest
from PIL import Image, ImageCms

from tests.chats.test_attachments import attach, give_sight, images_sent, say


def halves(mode, left, right, image_format="PNG", palette=None, **options):
    image = Image.new(mode, (32, 16), right)
    image.paste(Image.new(mode, (16, 16), left))
    if palette:
        image.putpalette(palette)
    image.save(buffer := io.BytesIO(), image_format, **options)
    return buffer.getvalue()


def png(colour_type, left, right, transparent=(), bits=16):
    """Pillow writes none of these."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    def packed(values):
        return struct.pack(f">{len(values)}H", *values)

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 32, 16, bits, colour_type, 0, 0, 0))
    key = chunk(b"tRNS", packed(transparent)) if transparent else b""
    # At 4 bits, a value holds four pixels.
    rows = (b"\0" + packed(left) * bits + packed(right) * bits) * 16
    return b"\x89PNG\r\n\x1a\n" + header + key + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


FULL = 65_535
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# Each with the brightness of its two halves.
PICTURES = {
    "white on transparent": (halves("RGBA", "white", (255, 255, 255, 0)), 255, 32),
    "black on transparent": (halves("RGBA", "black", (0, 0, 0, 0)), 0, 255),
    "grey with alpha": (halves("LA", (250, 255), (0, 0)), 250, 32),
    "palette": (halves("P", 0, 1, palette=[255] * 6, transparency=1), 255, 32),
    "GIF": (halves("P", 0, 1, "GIF", palette=[255] * 3 + [0] * 3, transparency=1), 255, 32),
    "WebP": (halves("RGBA", "white", (0, 0, 0, 0), "WEBP", lossless=True), 255, 32),
    "with a profile": (halves("RGBA", "white", (0, 0, 0, 0), icc_profile=SRGB), 255, 32),
    "with a broken profile": (halves("RGB", "white", "black", icc_profile=b"none"), 255, 0),
    "CMYK": (halves("CMYK", (0, 0, 0, 255), (0, 0, 0, 0), "JPEG"), 0, 255),
    "4-bit grey with a key": (png(0, [0x4444], [0x5555], [5], bits=4), 68, 255),
    "16-bit grey": (png(0, [16_384], [49_152]), 64, 192),
    "16-bit grey with a key": (png(0, [FULL], [300], [300]), 255, 32),
    "16-bit grey with alpha": (png(4, [FULL, FULL], [FULL, 0]), 255, 32),
    "16-bit colour with a key": (png(2, [16_384] * 3, [20_000] * 3, [20_000] * 3), 64, 255),
    "16-bit colour with alpha": (png(6, [FULL] * 4, [FULL] * 3 + [0]), 255, 32),
}


@pytest.fixture
def seen(lab, member):
    give_sight(lab)

    def by_the_model(data):
        say(chat := lab.chat(member), "Look", attach(chat, data, "picture"))
        return images_sent(lab)[0].convert("L")

    return by_the_model


def test_both_halves_of_a_picture_can_be_told_apart(seen):
    images = {name: seen(data) for name, (data, *_) in PICTURES.items()}

    assert {name: (image.getpixel((4, 8)), image.getpixel((28, 8))) for name, image in images.items()} == {
        name: pytest.approx(tuple(brightness), abs=3) for name, (_, *brightness) in PICTURES.items()
    }


def test_black_and_white_on_transparent_are_both_seen(seen):
    image = Image.new("RGBA", (3, 1))
    image.putdata([(0, 0, 0, 255), (255, 255, 255, 255), (0, 0, 0, 0)])
    image.save(buffer := io.BytesIO(), "PNG")

    assert list(seen(buffer.getvalue()).tobytes()) == [0, 255, 128]
