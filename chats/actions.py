"""What a person does with a chat."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils.text import Truncator

from agents.message_search.indexing import Label, index_again
from agents.models import Agent
from agents.runs import sending
from agents.runs.engine.lifecycle import delete_conversation
from agents.runs.models import MessageRole, Transcript
from agents.runs.state.tree import Tree, locked
from agents.workspaces.models import Workspace
from chats import attachments
from chats.fitting import Fitted
from chats.models import CHAT, Chat, MadeCall
from primer_site.core import access
from primer_site.core.db import fast_rows, locks
from primer_site.core.errors import refusing_lost_references
from primer_site.core.ids import new_id
from primer_site.core.models import User

AUTOMATIC_TITLE_LENGTH = 60


@refusing_lost_references()
@transaction.atomic
def start_chat(owner: User, agent: Agent, title: str = "", end_user: str = "", **flags: bool) -> Chat:
    access.require(owner, access.USE, agent)
    fields = {"kind": CHAT, "agent": agent, "end_user": end_user, **Transcript.owned_by(owner)}
    transcript = Transcript.objects.create(id=new_id(CHAT, 20), **fields)
    return Chat.objects.create(transcript=transcript, title=title, **flags)


def send_message(
    chat_id: str,
    sender: User,
    content: str,
    client_id: str = "",
    file_ids: Sequence[str] = (),
    output_schema: Any = None,
) -> sending.Sent:
    with locked(chat_id) as tree:
        is_first = tree.home.asked_seq == 0
        if file_ids and (earlier := sending.sent_before(tree, client_id)):
            return earlier
        fitted = attachments.take(tree.home, file_ids) if file_ids else Fitted([], [])
        sent = sending.send_message(chat_id, sender, content, client_id, fitted.files, output_schema)
        for notice in fitted.notices:
            tree.append(tree.home, MessageRole.NOTICE, notice)
        if is_first and (chat := fast_rows.get(Chat, chat_id)) and not chat.title:
            words = content.lstrip()[:500].split() or [file.name for file in fitted.files]
            _set_title(tree, chat, Truncator(" ".join(words)).chars(AUTOMATIC_TITLE_LENGTH))
    return sent


def lock_versions(owner_id: int) -> None:
    """Versions share files and settings, so whatever makes, changes or deletes one takes this lock first."""
    locks.take_for_user(b"frk", owner_id)


@transaction.atomic
def delete_chat(chat: Chat, actor: User) -> None:
    """Its files and workspace go too, unless another version has them. Raises Conflict while a session works there."""
    lock_versions(chat.transcript.owner_id)
    locks.take_definitions()
    with locked(chat.pk) as tree:
        home, workspace = tree.home, Workspace.objects.filter(pk=tree.home.workspace_id).first()
    others = Chat.objects.versions_of(home).exclude(pk=chat.pk)
    attachments.hand_over(chat)
    delete_conversation(chat.pk, actor)
    if home.family and not others.exists():
        MadeCall.objects.filter(family=home.family).delete()
    if workspace and not others.filter(transcript__workspace_id=workspace.id).exists():
        workspace.remove(actor)


@transaction.atomic
def delete_all_versions(chat: Chat, actor: User) -> None:
    lock_versions(chat.transcript.owner_id)
    for version in Chat.objects.versions_of(chat.transcript).by_activity():
        delete_chat(version, actor)


@transaction.atomic
def set_flags(chat: Chat, **flags: bool) -> None:
    """`pinned` and `archived`, on all its versions."""
    lock_versions(chat.transcript.owner_id)
    Chat.objects.versions_of(chat.transcript).update(**flags)
    vars(chat).update(flags)


def labels_of(ids: Sequence[str]) -> dict[str, Label]:
    rows = Chat.objects.filter(pk__in=ids).values_list("pk", "title", "transcript__agent", "transcript__agent__name")
    return {chat_id: Label(title, f"{agent_id or ''} {name or ''}") for chat_id, title, agent_id, name in rows}


def chats_in(workspace: Workspace) -> list[str]:
    own = Transcript.objects.filter(owner=workspace.owner_id, kind=CHAT, workspace_id=workspace.id)
    return [f"the chat {chat}" for chat in own]


def rename(chat: Chat, title: str) -> None:
    with locked(chat.pk) as tree:
        _set_title(tree, chat, title)
        index_again(tree)


@refusing_lost_references()
def switch_agent(chat: Chat, agent: Agent) -> None:
    """A turn that is going ends with the agent that it began with."""
    access.require(chat.transcript.acting_as(chat.transcript.owner), access.USE, agent)
    with locked(chat.pk) as tree:
        set_agent(tree, agent)
        index_again(tree)
    chat.transcript = tree.home


def set_agent(tree: Tree, agent: Agent) -> None:
    tree.home.agent_id = agent.id
    tree.announce({"type": "chat", "agent": agent.id})


def _set_title(tree: Tree, chat: Chat, title: str) -> None:
    chat.title = title
    fast_rows.update(chat, ["title"])
    tree.announce({"type": "chat", "title": title})
