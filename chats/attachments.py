"""A file is uploaded to a chat first, and then named in a message."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import BigIntegerField, Sum
from django.db.models.functions import Greatest
from django.utils import timezone

from agents.runs.engine.lifecycle import answering_agent
from agents.runs.limits import MAX_MESSAGE_LENGTH
from agents.runs.models import Transcript
from agents.runs.prompt.attachments import TEXT, Attached, read_attachment, stored_name
from agents.runs.state.tree import locked
from chats.models import MAX_FILE_NAME_LENGTH, Attachment, Chat
from chats.uploads import read_upload
from primer_site.core.accounts import quotas
from primer_site.core.errors import Conflict, TooLarge
from primer_site.core.files import disk_space
from primer_site.core.ids import new_id
from primer_site.core.models import User

MAX_PER_MESSAGE = 8
MAX_UNSENT = 50
UNSENT_KEPT = timedelta(days=1)


def upload(chat: Chat, name: str, data: bytes) -> Attachment:
    name = "".join(each if each.isprintable() and each != '"' else "_" for each in name[-MAX_FILE_NAME_LENGTH:])
    content = read_upload(name, data)
    if content.media_type != TEXT:
        _require_vision(chat.transcript)
    Attachment.objects.filter(is_sent=False, created_at__lt=timezone.now() - UNSENT_KEPT).delete()
    owner, attachment_id = chat.transcript.owner, new_id("file", 20)
    quotas.require_room(owner, len(content.data))
    disk_space.require_room(len(content.data))
    try:
        default_storage.save(stored_name(attachment_id), ContentFile(content.data))
        with transaction.atomic():
            quotas.require_room(owner.lock(), len(content.data))
            with locked(chat.pk):
                if chat.attachments.filter(is_sent=False).count() >= MAX_UNSENT:
                    detail = f"This chat has {MAX_UNSENT} files that were never sent. Send or delete some."
                    raise Conflict(detail, "too_many")
                fields = {"name": name, "media_type": content.media_type, "size": len(content.data)}
                return chat.attachments.create(id=attachment_id, **fields)
    except Exception:
        default_storage.delete(stored_name(attachment_id))
        raise


def bytes_attached_by(user: User) -> int:
    own = Attachment.objects.filter(chat__transcript__owner=user)
    return own.aggregate(total=Sum(Greatest("size", quotas.BLOCK_BYTES), default=0, output_field=BigIntegerField()))[
        "total"
    ]


def discard(attachment: Attachment) -> None:
    with locked(attachment.chat_id):
        if not Attachment.objects.filter(id=attachment.id, is_sent=False).delete()[0]:
            raise Conflict("The file is part of a message, and goes when its chat is deleted.", "already_sent")


def take(transcript: Transcript, ids: Sequence[str], content: str) -> list[Attached]:
    """The files for a message, in the order named. Call it with the chat locked."""
    if len(ids) > MAX_PER_MESSAGE:
        raise _refusal(f"A message takes at most {MAX_PER_MESSAGE} files.", "max_length")
    found = Attachment.objects.filter(chat=transcript.id).in_bulk(ids)
    if not all(each in found and default_storage.exists(stored_name(each)) for each in ids):
        raise _refusal("A file is not, or no longer, among this chat's uploads. Attach it again.", "does_not_exist")
    files = [_attached(found[each]) for each in dict.fromkeys(ids)]
    if any(file.media_type != TEXT for file in files):
        _require_vision(transcript)
    if (length := len(content) + sum(len(file.text) for file in files)) > MAX_MESSAGE_LENGTH:
        raise TooLarge(f"With its files the message has {length:,} characters. The limit is {MAX_MESSAGE_LENGTH:,}.")
    Attachment.objects.filter(id__in=ids).update(is_sent=True)
    return files


def remove_file(instance: Attachment, **signal: Any) -> None:
    transaction.on_commit(partial(default_storage.delete, stored_name(instance.id)))


def _attached(row: Attachment) -> Attached:
    text = read_attachment(row.id).decode() if row.media_type == TEXT else ""
    return Attached(row.id, row.name, row.media_type, row.size, text)


def _require_vision(transcript: Transcript) -> None:
    agent = answering_agent(transcript, transcript.owner)
    if not agent.provider.sees_images(agent.model):
        advice = f"Choose another agent or, if the model can, have an admin say so on the provider {agent.provider_id}."
        raise _refusal(f"{agent.id} uses {agent.model}, which cannot see images. {advice}", "no_vision")


def _refusal(detail: str, code: str) -> ValidationError:
    return ValidationError({"attachments": ValidationError(detail, code)})
