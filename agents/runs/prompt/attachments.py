"""The files of a user message, as its row lists them and as a model gets them."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.core.files.storage import default_storage

from agents.providers.adapters.common.images import MAX_IMAGES_PER_REQUEST
from agents.providers.events import Image, PromptMessage
from agents.runs.models import Message, ToolCall

TEXT = "text/plain"


def stored_name(attachment_id: str) -> str:
    """Its name in Django's default storage."""
    return f"attachments/{attachment_id}"


def read_attachment(attachment_id: str) -> bytes:
    with default_storage.open(stored_name(attachment_id)) as file:
        return file.read()


@dataclass(frozen=True)
class Attached:
    id: str
    name: str
    media_type: str
    size: int
    # A document's text, or its start. It is kept in the row, so that building a prompt reads no file.
    text: str = ""
    # In base64, an image that came inside a client's request and has no file.
    data: str = ""

    # Where it is in the workspace, if the agent has tools that reach it.
    path: str = ""
    # Where `text` is only the start: what the whole holds, and what was left out.
    outline: str = ""
    cut_note: str = ""

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def for_model(self) -> str:
        attributes = f'name="{self.name}"' + (f' path="{self.path}"' if self.path else "")
        if self.is_image:
            return f"<image {attributes}/>"
        outline = self.outline and f"<outline>\n{self.outline}\n</outline>"
        return "\n".join(filter(None, [f"<file {attributes}>", outline, self.text, self.cut_note, "</file>"]))


def with_attachments(message: Message) -> PromptMessage:
    files = [Attached(**fields) for fields in message.attachments]
    content = "\n\n".join([*(file.for_model for file in files), message.content]).rstrip("\n")
    images = tuple(
        Image(file.name, file.media_type, stored_name(file.id), file.data) for file in files if file.is_image
    )
    return PromptMessage("user", content, images=images)


def images_of_results(messages: Sequence[Message]) -> dict[str, tuple[Image, ...]]:
    """By call. No request holds more than the newest few, so older ones are not read."""
    newest = [message.tool_call_id for message in messages if message.has_images][-MAX_IMAGES_PER_REQUEST:]
    stored = ToolCall.objects.filter(id__in=newest).values_list("id", "tool", "images") if newest else ()
    return {
        call_id: tuple(
            Image(f"{tool}.{picture[0].removeprefix('image/')}", picture[0], data=picture[1])
            for image in images or ()
            if (picture := image.get("for_models"))
        )
        for call_id, tool, images in stored
    }
