"""A file is uploaded to a chat first, and then named in a message."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import BigIntegerField, Q, Sum
from django.db.models.functions import Greatest
from django.utils import timezone

from agents.models import Agent
from agents.runs.engine.lifecycle import answering_agent
from agents.runs.limits import MAX_MESSAGE_LENGTH
from agents.runs.models import Transcript
from agents.runs.prompt.attachments import stored_name
from agents.runs.state.tree import locked
from agents.workspaces import writing
from agents.workspaces.conversations import own_workspace
from agents.workspaces.files import entry_at
from agents.workspaces.models import Workspace
from agents.workspaces.paths import FileError, locate
from chats.fitting import Fitted, fit
from chats.models import MAX_FILE_NAME_LENGTH, Attachment, Chat
from chats.uploads import read_upload
from primer_site.core.accounts import quotas
from primer_site.core.errors import Conflict, Refusal
from primer_site.core.files import disk_space
from primer_site.core.ids import new_id
from primer_site.core.models import User

# In the chat's workspace.
FOLDER = "attachments"
FOLDER_BLOCKED = (
    f"Uploads go into a folder named “{FOLDER}”, and this chat has a file with that name. "
    "Delete it under Files, or ask the agent to rename it. Then attach this again."
)
MAX_PER_MESSAGE = 8
MAX_UNSENT = 50
UNSENT_KEPT = timedelta(days=1)


def upload(chat: Chat, name: str, data: bytes) -> Attachment:
    name = "".join(each if each.isprintable() and each != '"' else "_" for each in name[-MAX_FILE_NAME_LENGTH:])
    content = read_upload(name, data)
    text = {"text": content.text[:MAX_MESSAGE_LENGTH], "length": len(content.text), "outline": content.outline}
    row = Attachment(
        id=new_id("file", 20), chat=chat, name=name, media_type=content.media_type, size=len(content.data), **text
    )
    owner = chat.transcript.owner
    if row.is_image:
        _require_vision(answering_agent(chat.transcript, owner))
    _discard_expired()
    quotas.require_room(owner, max(row.size, len(data)))
    disk_space.require_room(row.size + len(data))
    default_storage.save(stored_name(row.id), ContentFile(content.data))
    try:
        row.path = _add_copy(own_workspace(chat.pk), name, data, owner)
        with transaction.atomic():
            owner.lock()
            with locked(chat.pk):
                if chat.attachments.filter(is_sent=False).count() >= MAX_UNSENT:
                    detail = f"This chat has {MAX_UNSENT} files that were never sent. Send or delete some."
                    raise Conflict(detail, "too_many")
                row.save(force_insert=True)
            if quotas.room_left(owner) < 0:
                raise quotas.OverQuota(f"This would pass {quotas.describe(owner)}. Delete some files or chats.")
    except Exception:
        default_storage.delete(stored_name(row.id))
        _remove_copy(row)
        raise
    return row


def _add_copy(workspace: Workspace, name: str, data: bytes, owner: User) -> str:
    try:
        return writing.add_file(workspace, FOLDER, name, data, owner, "It was attached.").path
    except FileError:
        with suppress(FileError), locate(workspace.folder(), FOLDER, follow_last_link=False) as place:
            if entry_at(place).kind != "folder":
                raise Conflict(FOLDER_BLOCKED, "folder_blocked") from None
        raise


def bytes_attached_by(user: User) -> int:
    """An attachment counts as its copy in the chat's workspace.

    This adds only what exceeds that workspace's size, so that deleting the copies makes no room for more uploads.
    """
    own = Attachment.objects.filter(chat__transcript__owner=user)
    size = Sum(Greatest("size", quotas.BLOCK_BYTES), output_field=BigIntegerField())
    attached = dict(own.values_list("chat__transcript__workspace_id").annotate(total=size))
    used = dict(Workspace.objects.filter(owner=user).values_list("id", "used_bytes")) if attached else {}
    return sum(max(total - used.get(workspace_id, 0), 0) for workspace_id, total in attached.items())


def discard(attachment: Attachment) -> None:
    with locked(attachment.chat_id):
        if not Attachment.objects.filter(id=attachment.id, is_sent=False).delete()[0]:
            raise Conflict("The file is part of a message, and goes when its chat is deleted.", "already_sent")
    _remove_copy(attachment)


def _discard_expired() -> None:
    for row in Attachment.objects.filter(is_sent=False, created_at__lt=timezone.now() - UNSENT_KEPT).defer("text"):
        with suppress(Refusal):
            discard(row)


def _remove_copy(row: Attachment) -> None:
    own = Workspace.objects.filter(id__in=Transcript.objects.filter(id=row.chat_id).values("workspace_id"))
    workspace = own.first() if row.path else None
    # After any change besides its creation, the path holds someone's edit or another upload.
    if workspace and workspace.changes.filter(path=row.path, created_at__gte=row.created_at).count() == 1:
        with suppress(Refusal):
            writing.delete_file(workspace, row.path, workspace.owner)


def take(transcript: Transcript, ids: Sequence[str]) -> Fitted:
    """The files for a message, in the order named. Call it with the chat locked."""
    if len(ids) > MAX_PER_MESSAGE:
        raise _refusal(f"A message takes at most {MAX_PER_MESSAGE} files.", "max_length")
    inherited = Attachment.forks.through.objects.filter(chat=transcript.id).values("attachment")
    found = Attachment.objects.filter(Q(chat=transcript.id) | Q(id__in=inherited)).in_bulk(ids)
    if not all(each in found and (found[each].is_image or found[each].text) for each in ids):
        raise _refusal("A file is not, or no longer, among this chat's uploads. Attach it again.", "does_not_exist")
    rows, agent = [found[each] for each in dict.fromkeys(ids)], answering_agent(transcript, transcript.owner)
    if any(row.is_image for row in rows):
        _require_vision(agent)
    Attachment.objects.filter(id__in=ids).update(is_sent=True)
    return fit(rows, agent)


def hand_over(chat: Chat) -> None:
    """Before the chat is deleted, each file that another version has becomes that version's."""
    links = Attachment.forks.through.objects.filter(attachment__chat=chat).exclude(chat=chat)
    for attachment_id, fork_id in dict(links.values_list("attachment", "chat")).items():
        Attachment.objects.filter(id=attachment_id).update(chat=fork_id)


def remove_file(instance: Attachment, **signal: Any) -> None:
    name = stored_name(instance.id)
    # A store that is away must not fail a deletion that has been committed.
    transaction.on_commit(lambda: default_storage.delete(name), robust=True)


def _require_vision(agent: Agent) -> None:
    if not agent.provider.sees_images(agent.model):
        advice = f"Choose another agent or, if the model can, have an admin say so on the provider {agent.provider_id}."
        raise _refusal(f"{agent.display_name} uses {agent.model}, which cannot see images. {advice}", "no_vision")


def _refusal(detail: str, code: str) -> ValidationError:
    return ValidationError({"attachments": ValidationError(detail, code)})
