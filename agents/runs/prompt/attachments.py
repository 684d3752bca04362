"""The files of a user message, as its row lists them and as a model gets them."""

from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from agents.providers.events import Image, PromptMessage
from agents.runs.models import Message

TEXT = "text/plain"


def path_of(attachment_id: str) -> Path:
    return settings.PRIMER_DATA_DIR / "attachments" / attachment_id


@dataclass(frozen=True)
class Attached:
    id: str
    name: str
    media_type: str
    size: int
    # A text file's content is kept in the row, so that building a prompt reads no file.
    text: str = ""

    @property
    def for_model(self) -> str:
        if self.media_type == TEXT:
            return f'<file name="{self.name}">\n{self.text}\n</file>'
        return f'<image name="{self.name}"/>'


def with_attachments(message: Message) -> PromptMessage:
    files = [Attached(**fields) for fields in message.attachments]
    content = "\n\n".join([*(file.for_model for file in files), message.content]).rstrip("\n")
    images = tuple(Image(file.name, file.media_type, path_of(file.id)) for file in files if file.media_type != TEXT)
    return PromptMessage("user", content, images=images)
