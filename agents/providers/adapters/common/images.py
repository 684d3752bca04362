"""Which of a prompt's images go to the model, and in what form. One that does not go is replaced by a note."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from django.core.files.storage import default_storage

from agents.providers.events import Image, Prompt, PromptMessage

# Keeps a request within every hosted provider's limits, however many images a chat has gathered.
MAX_IMAGES_PER_REQUEST = 8
# About what the dearer providers charge for an image of the size that is stored.
TOKENS_PER_IMAGE = 1_600


def images_in(prompt: Prompt) -> list[Image]:
    return [image for message in prompt.messages for image in message.images]


def with_newest_images(prompt: Prompt, most: int) -> Prompt:
    messages: list[PromptMessage] = []
    for message in reversed(prompt.messages):
        kept = tuple(image for image in message.images if _is_there(image))[:most]
        most -= len(kept)
        messages.append(without_images(message, kept))
    return replace(prompt, messages=tuple(reversed(messages)))


def without_images(message: PromptMessage, kept: tuple[Image, ...] = ()) -> PromptMessage:
    notes = "".join(f"\n\n(You cannot see {image.name}.)" for image in message.images if image not in kept)
    return replace(message, content=message.content + notes, images=kept)


def with_result_images_apart(messages: Sequence[PromptMessage]) -> Iterator[PromptMessage]:
    """For formats whose results are only text: a step's images follow its last result, as the user's."""
    images: list[Image] = []
    for message, following in zip_longest(messages, messages[1:]):
        if message.role != "tool":
            yield message
            continue
        images += message.images
        yield replace(message, images=()) if message.images else message
        if images and not (following and following.role == "tool"):
            yield PromptMessage("user", "(These images are part of the tools' results.)", images=tuple(images))
            images = []


def _is_there(image: Image) -> bool:
    return bool(image.data or (image.stored_as and default_storage.exists(image.stored_as)))


def as_data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{as_base64(image)}"


def as_base64(image: Image) -> str:
    if image.data:
        return image.data
    with default_storage.open(image.stored_as) as file:
        return base64.b64encode(file.read()).decode()
