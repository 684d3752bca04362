"""Which of a prompt's images go to the model, and in what form. One that does not go is replaced by a note."""

import base64
import re
from dataclasses import replace
from typing import Any

from agents.providers.events import Image, ModelError, Prompt, PromptMessage

# Keeps a request within every hosted provider's limits, however many images a chat has gathered.
MAX_IMAGES_PER_REQUEST = 8
# About what the dearer providers charge for an image of the size that is stored.
TOKENS_PER_IMAGE = 1_600
ABOUT_IMAGES = re.compile(r"image|vision|multimodal", re.IGNORECASE)


def count_images(prompt: Prompt) -> int:
    return sum(len(message.images) for message in prompt.messages)


def with_newest_images(prompt: Prompt, most: int) -> Prompt:
    messages: list[PromptMessage] = []
    for message in reversed(prompt.messages):
        kept = tuple(image for image in message.images if image.path.exists())[:most]
        most -= len(kept)
        notes = "".join(f"\n\n(You cannot see {image.name}.)" for image in message.images if image not in kept)
        messages.append(replace(message, content=message.content + notes, images=kept))
    return replace(prompt, messages=tuple(reversed(messages)))


def without_refused_images(prompt: Prompt, error: ModelError) -> Prompt | None:
    """If an image may be the cause, the prompt with only the last user message's. Or one would spoil each turn."""
    asked = next((len(message.images) for message in reversed(prompt.messages) if message.role == "user"), 0)
    if count_images(prompt) > asked and (error.code == "bad_request" or ABOUT_IMAGES.search(error.detail)):
        return with_newest_images(prompt, asked)
    return None


def image_part(image: Image) -> dict[str, Any]:
    address = f"data:{image.media_type};base64,{base64.b64encode(image.path.read_bytes()).decode()}"
    return {"type": "image_url", "image_url": {"url": address}}
