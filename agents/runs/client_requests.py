"""Turns that an outside client asks for. Each has a transcript of its own."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from agents.models import Agent
from agents.runs.access import started_by_token
from agents.runs.engine.lifecycle import start_turn
from agents.runs.models import ClientRequest, MessageRole, Run, Transcript
from agents.runs.prompt.attachments import Attached
from agents.runs.state import provenance
from agents.runs.state.tree import Tree, locked
from primer_site.core import access
from primer_site.core.db import locks
from primer_site.core.errors import Conflict
from primer_site.core.ids import new_id
from primer_site.core.models import User

REQUEST = "request"


# A client gives up on a request and sends it again. That is within this time of the run's end, if it has ended.
RETRIED_WITHIN = timedelta(minutes=15)


@dataclass(frozen=True)
class PastCall:
    tool: str
    arguments: dict[str, Any]
    result: str
    is_error: bool = False


@dataclass(frozen=True)
class PastMessage:
    role: str
    text: str
    calls: tuple[PastCall, ...] = ()
    images: tuple[Attached, ...] = ()


@dataclass(frozen=True)
class RequestIdentity:
    """What tells a repeat of a request from a new one."""

    body_digest: str
    key: str = ""
    # How often the client says that it has sent it before.
    retries: int = 0


@transaction.atomic
def start_once(user: User, identity: RequestIdentity, start: Callable[[], Run]) -> Run:
    """The run that this request has started already, or else the one that `start` gives."""
    if identity.key or identity.retries:
        locks.take_for_user(b"req", user.pk)
        if earlier := _earlier(user, identity):
            if not access.may(user, access.VIEW, earlier.run):
                raise Conflict("This Idempotency-Key belongs to a request that this token did not send.", "key_reused")
            earlier.retries = max(earlier.retries, identity.retries)
            earlier.save(update_fields=["retries"])
            return earlier.run
    run = start()
    ClientRequest.objects.create(run_id=run.id, user_id=user.pk, **asdict(identity))
    return run


def _earlier(user: User, identity: RequestIdentity) -> ClientRequest | None:
    own = ClientRequest.objects.filter(user=user).select_related("run__home")
    if identity.key:
        # The second lookup is the condition of the index.
        earlier = own.filter(key=identity.key, key__gt="").first()
        if earlier and earlier.body_digest != identity.body_digest:
            raise Conflict("This Idempotency-Key came before with another body. Use a new key.", "key_reused")
        return earlier
    is_recent = Q(run__ended_at=None) | Q(run__ended_at__gte=timezone.now() - RETRIED_WITHIN)
    same = own.filter(
        is_recent, started_by_token(user, "run__home__"), key="", body_digest=identity.body_digest
    ).order_by("-run__created_at")
    # Equal requests that were sent side by side each get their own run back.
    unclaimed = same.filter(retries__lt=identity.retries)
    return unclaimed.first() or same.first()


@transaction.atomic
def start_request(
    user: User,
    agent: Agent,
    conversation: Sequence[PastMessage],
    system: str = "",
    client_settings: dict[str, Any] | None = None,
    output_schema: dict[str, Any] | None = None,
    end_user: str = "",
) -> Run:
    """`system` follows the agent's own prompt."""
    access.require(user, access.USE, agent)
    fields = {
        "kind": REQUEST,
        **Transcript.owned_by(user),
        "agent": agent,
        "end_user": end_user,
        "system_suffix": system,
        "client_settings": client_settings or {},
    }
    with locked(Transcript.objects.create(id=new_id(REQUEST, 20), **fields).id) as tree:
        append_conversation(tree, conversation, user.username)
        _note_authors(tree, conversation, system)
        return start_turn(tree, tree.home, agent, output_schema=output_schema)


def _note_authors(tree: Tree, conversation: Sequence[PastMessage], system: str) -> None:
    """What the client says that a model or a tool once wrote could have come from anyone."""
    own = [message.text for message in conversation if message.role == MessageRole.USER]
    provenance.note_team_text(tree, system)
    provenance.note_users_words(tree, "\n\n".join(own))
    if len(own) < len(conversation) or any(message.images for message in conversation):
        calls = [call for message in conversation for call in message.calls]
        results = "\n".join(call.result for call in calls if not call.is_error)
        provenance.note_untrusted_text(tree, tree.home, results, json.dumps([call.arguments for call in calls]))


def append_conversation(tree: Tree, conversation: Sequence[PastMessage], author: str = "") -> None:
    """Store a conversation that a client sent. The next turn answers from its last user message on."""
    home, answered_seq = tree.home, 0
    for message in conversation:
        if message.role == MessageRole.USER:
            home.read_seq = answered_seq
            tree.append(
                home, message.role, message.text, author=author, attachments=list(map(asdict, message.images)) or None
            )
            continue
        calls = {new_id("call", 20): call for call in message.calls}
        asked = [{"id": id, "tool": call.tool, "arguments": call.arguments} for id, call in calls.items()]
        tree.append(home, message.role, message.text, saw_seq=home.last_seq, tool_calls=asked or None)
        for call_id, call in calls.items():
            tree.append(home, MessageRole.TOOL, call.result, tool_call_id=call_id, is_error=call.is_error)
        answered_seq = home.last_seq
    home.asked_seq = home.last_seq
