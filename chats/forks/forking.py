"""Making a fork: a new chat with copies of the messages before some point, and a new turn."""

import time
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from agents.models import Agent
from agents.runs.engine.lifecycle import answering_agent, cancel_everything, start_turn
from agents.runs.limits import check_text
from agents.runs.models import Message, MessageRole, Run, Transcript
from agents.runs.prompt import history
from agents.runs.state.tree import Tree, locked
from chats import actions
from chats.forks import copying, made_calls
from chats.models import CHAT, Attachment, Chat
from primer_site.core import access
from primer_site.core.errors import Conflict, refusing_lost_references
from primer_site.core.ids import new_id
from primer_site.core.models import User

MAX_VERSIONS = 200
# The fields of its transcript that a fork starts with. Its readers are not among them.
INHERITED = (
    *("owner_id", "token_id", "token_agents", "end_user", "family", "agent_id", "workspace_id"),
    *("is_untrusted", "has_written_untrusted"),
)


@dataclass(frozen=True)
class Fork:
    chat: Chat
    run: Run


@refusing_lost_references()
@transaction.atomic
def fork_chat(
    chat: Chat,
    user: User,
    before: int,
    content: str | None = None,
    agent: Agent | None = None,
    keep_attachments: bool = False,
    stop: bool = False,
) -> Fork:
    """`keep_attachments` gives `content` the files of the message at `before`. `stop` ends the chat's own run."""
    access.require(user, access.CHANGE, chat)
    actions.lock_versions(user.pk)
    with locked(chat.pk) as tree:
        origin = tree.home
        if not 1 <= before <= origin.last_seq + 1:
            raise ValidationError({"before": f"Give a seq from 1 to {origin.last_seq + 1}."})
        if Chat.objects.versions_of(origin).count() >= MAX_VERSIONS:
            raise Conflict(f"This chat has {MAX_VERSIONS} versions. Delete some, or start a new chat.", "too_many")
        replaced = Message.objects.filter(transcript=origin, seq=before).first() or Message()
        file_ids = [file["id"] for file in replaced.attachments or () if keep_attachments and content is not None]
        schema = Run.objects.filter(id=replaced.run_id).values_list("output_schema", flat=True).first()
        if content is not None and (content.strip() or not file_ids):
            check_text("content", content)
        if stop:
            cancel_everything(chat.pk)
        made_calls.start_keeping(tree)
        # They share the workspace, so either may come to read what a model wrote in the other.
        origin.has_written_untrusted |= bool(origin.workspace_id)
        fork = _copy(Chat.objects.get(pk=chat.pk), origin, before, agent, file_ids)
    with locked(fork.pk) as tree:
        answering_agent(tree.home, user)
        copying.close_open_calls(tree)
        if content is None:
            run = _answer_again(tree, user, schema)
        else:
            run = actions.send_message(fork.pk, user, content, file_ids=file_ids).run
    fork.transcript = tree.home
    fork.refresh_from_db(fields=["title"])
    return Fork(fork, run)


def _copy(chat: Chat, origin: Transcript, before: int, agent: Agent | None, file_ids: list[str]) -> Chat:
    fields: dict[str, Any] = {name: getattr(origin, name) for name in INHERITED}
    fields |= dict.fromkeys(("last_seq", "copied_seq", "asked_seq", "read_seq"), before - 1)
    summaries = Message.objects.filter(transcript=origin, role=MessageRole.SUMMARY, seq__lt=before)
    transcript = Transcript.objects.create(
        id=new_id(CHAT, 20),
        kind=CHAT,
        summary_seq=summaries.order_by("seq").values_list("seq", flat=True).last() or 0,
        omissions=[each for each in origin.omissions if history.Omission(*each).seq < before],
        **fields | ({"agent_id": agent.id} if agent else {}),
    )
    fork = Chat.objects.create(
        transcript=transcript,
        title=chat.title,
        pinned=chat.pinned,
        archived=chat.archived,
        forked_from=chat.pk,
        fork_points=[*(point for point in chat.fork_points if point[0] < before), [before, time.time_ns()]],
    )
    copying.copy_history(origin, fork, before)
    fork.inherited_attachments.add(*Attachment.objects.filter(id__in=file_ids).only("id"))
    return fork


def _answer_again(tree: Tree, user: User, output_schema: Any) -> Run:
    home = tree.home
    said = history.current(home).messages
    if not said or said[-1].role == "assistant":
        raise ValidationError({"content": "No message before this point waits for an answer, so give one."})
    # The turn's request starts after the last answer that ended a turn.
    answers = Message.objects.filter(transcript=home, role=MessageRole.ASSISTANT, tool_calls__isnull=True)
    start_seq = answers.order_by("seq").values_list("saw_seq", flat=True).last() or 0
    return start_turn(tree, home, answering_agent(home, user), start_seq=start_seq, output_schema=output_schema)
