"""What a person does with a chat."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils.text import Truncator

from agents.models import Agent
from agents.runs import sending
from agents.runs.engine.lifecycle import delete_conversation
from agents.runs.models import MessageRole, Transcript
from agents.runs.state.tree import Tree, locked
from agents.workspaces.models import Workspace
from chats import attachments
from chats.fitting import Fitted
from chats.models import CHAT, Chat
from primer_site.core import access
from primer_site.core.db import fast_rows, locks
from primer_site.core.errors import refusing_lost_references
from primer_site.core.ids import new_id
from primer_site.core.models import User

AUTOMATIC_TITLE_LENGTH = 60


@refusing_lost_references()
@transaction.atomic
def start_chat(owner: User, agent: Agent, title: str = "") -> Chat:
    access.require(owner, access.USE, agent)
    transcript = Transcript.objects.create(id=new_id(CHAT, 20), kind=CHAT, agent=agent, **Transcript.owned_by(owner))
    return Chat.objects.create(transcript=transcript, title=title)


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


@transaction.atomic
def delete_chat(chat: Chat, actor: User) -> None:
    """Its workspace goes with it. Raises Conflict while a session works there."""
    locks.take_definitions()
    with locked(chat.pk) as tree:
        workspace = Workspace.objects.filter(pk=tree.home.workspace_id).first()
    delete_conversation(chat.pk, actor)
    if workspace:
        workspace.remove(actor)


def chats_in(workspace: Workspace) -> list[str]:
    own = Transcript.objects.filter(owner=workspace.owner_id, kind=CHAT, workspace_id=workspace.id)
    return [f"the chat {chat}" for chat in own]


def rename(chat: Chat, title: str) -> None:
    with locked(chat.pk) as tree:
        _set_title(tree, chat, title)


@refusing_lost_references()
def switch_agent(chat: Chat, agent: Agent) -> None:
    """A turn that is going ends with the agent that it began with."""
    access.require(chat.transcript.acting_as(chat.transcript.owner), access.USE, agent)
    with locked(chat.pk) as tree:
        set_agent(tree, agent)
    chat.transcript = tree.home


def set_agent(tree: Tree, agent: Agent) -> None:
    tree.home.agent_id = agent.id
    tree.announce({"type": "chat", "agent": agent.id})


def _set_title(tree: Tree, chat: Chat, title: str) -> None:
    chat.title = title
    fast_rows.update(chat, ["title"])
    tree.announce({"type": "chat", "title": title})
