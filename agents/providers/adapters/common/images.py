"""Which of a prompt's images go to the model, and in what form. One that does not go is replaced by a note."""

import base64
from dataclasses import replace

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
        kept = tuple(image for image in message.images if default_storage.exists(image.stored_as))[:most]
        most -= len(kept)
        messages.append(without_images(message, kept))
    return replace(prompt, messages=tuple(reversed(messages)))


def without_images(message: PromptMessage, kept: tuple[Image, ...] = ()) -> PromptMessage:
    notes = "".join(f"\n\n(You cannot see {image.name}.)" for image in message.images if image not in kept)
    return replace(message, content=message.content + notes, images=kept)


def as_base64(image: Image) -> str:
    with default_storage.open(image.stored_as) as file:
        return base64.b64encode(file.read()).decode()
