"""The images in a tool's result, on their way to a model that can see."""

from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import replace

from django.core.exceptions import ValidationError

from agents.providers.adapters.common.images import MAX_IMAGES_PER_REQUEST
from primer_site.core.errors import TooLarge
from primer_site.core.files.pictures import read_picture
from toolsets.contract import Image, Result


def with_pictures_for_models(result: Result) -> Result:
    """Slow, so call it in a thread. A person still sees an image that a model cannot be sent."""
    first, rest = result.images[:MAX_IMAGES_PER_REQUEST], result.images[MAX_IMAGES_PER_REQUEST:]
    return replace(result, images=(*map(_redrawn, first), *rest))


def _redrawn(image: Image) -> Image:
    with suppress(ValueError, ValidationError, TooLarge):
        if picture := read_picture("image", b64decode(image.base64)):
            return replace(image, for_models=(picture.media_type, b64encode(picture.data).decode()))
    return image
