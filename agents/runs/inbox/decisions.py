"""What people do with inbox items."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone

from agents.runs import limits
from agents.runs.calls.results import settle
from agents.runs.inbox import after_restore
from agents.runs.inbox.approving import Withdrawn, approve_call
from agents.runs.inbox.forms import settle_form
from agents.runs.limits import check_text
from agents.runs.models import CallStatus, InboxItem, ItemKind, ItemStatus, Run, ToolCall
from agents.runs.state import provenance
from agents.runs.state.inbox_items import close_item
from agents.runs.state.tree import Tree, locked
from agents.runs.state.wakeups import wake
from primer_site.core import access, audit
from primer_site.core.errors import Conflict, Gone
from primer_site.core.models import User
from primer_site.core.registry import Registry
from primer_site.core.runtime.time_limits import computing_outside
from toolsets.gate.quorums import from_stored

TIMED_OUT = "Nobody decided before the timeout."


@dataclass(frozen=True)
class ItemHandler:
    """For a kind of item that has no call."""

    # It may withdraw an item that no longer holds.
    before_approval: Callable[[Tree, InboxItem], None]
    after_decision: Callable[[Tree, InboxItem], None]


item_handlers: Registry[ItemHandler] = Registry()


def decide(
    item: InboxItem, person: User, approve: bool, arguments: dict[str, Any] | None = None, reason: str = ""
) -> InboxItem:
    """Gives the item, which is still open while others must agree. After an edit, that is a new one."""
    if len(reason) > limits.MAX_REASON_LENGTH:
        raise ValidationError({"reason": f"A reason may have {limits.MAX_REASON_LENGTH:,} characters."})
    if item.is_open and item.expires_at and item.expires_at <= timezone.now():
        expire(item)
    outcome = _decide(item, person, approve, arguments, reason)
    if isinstance(outcome, Withdrawn):
        raise outcome
    return outcome


@computing_outside
def _decide(
    item: InboxItem, person: User, approve: bool, arguments: dict[str, Any] | None, reason: str
) -> InboxItem | Withdrawn:
    with locked(_home_of(item)) as tree:
        item = _open_for(tree, item, person)
        if item.kind == ItemKind.QUESTION:
            raise Conflict("A question takes an answer, not a decision.", "wrong_kind")
        if item.kind == ItemKind.FORM:
            settle_form(tree, item, person, (arguments or {}) if approve else None)
            return item
        if item.kind == ItemKind.CONNECT and approve:
            raise Conflict(
                f"It goes on once you have connected {item.toolset}, under Account > Connections.", "wrong_kind"
            )
        if approve and item.call_id and (held_up := approve_call(tree, item, person, arguments)):
            if isinstance(held_up, InboxItem) and (held_up is item or _counts_on(held_up, person)):
                held_up.note_decision(person, True, reason)
                _audit(item, person, "approve", reason)
            return held_up
        if approve and (handler := item_handlers.get(item.kind)):
            handler.before_approval(tree, item)
            if not item.is_open:
                return Withdrawn(item.reason)
            item.edited_arguments = arguments or None
        _apply(tree, item, person, approve, reason)
    return item


def _counts_on(item: InboxItem, editor: User) -> bool:
    return editor.username not in item.barred and any(each.admits(editor) for each in from_stored(item.quorums))


def expire(item: InboxItem) -> None:
    with locked(_home_of(item)) as tree:
        item = tree.get(InboxItem, item.id)
        if item.is_open and item.kind == ItemKind.FORM:
            item.reason = TIMED_OUT
            settle_form(tree, item, None, None)
        elif item.is_open:
            _apply(tree, item, None, approve=False, reason=TIMED_OUT)


def answer(item: InboxItem, person: User, text: str) -> InboxItem:
    check_text("answer", text)
    with locked(_home_of(item)) as tree:
        item = _open_for(tree, item, person)
        if item.kind != ItemKind.QUESTION or not item.call_id:
            raise Conflict("This item takes a decision, not an answer.", "wrong_kind")
        item.answer = text
        tree.home.add_requester(person)
        # A model wrote the choices.
        if text not in item.choices:
            provenance.note_users_words(tree, text)
        close_item(tree, item, ItemStatus.ANSWERED, person)
        settle(tree.get(ToolCall, item.call_id), CallStatus.SUCCEEDED, text)
        wake(tree.get(Run, item.run_id))
        # The answer belongs to a private conversation, so the log holds only that it was given.
        audit.record(person, "answer", "inbox", item.id)
    return item


def _home_of(item: InboxItem) -> str:
    try:
        return item.run.home_id
    except Run.DoesNotExist:
        raise Gone("The conversation has been deleted.") from None


def _open_for(tree: Tree, item: InboxItem, person: User) -> InboxItem:
    item = tree.get(InboxItem, item.id)
    access.require(person, access.DECIDE, item)
    if not item.is_open:
        by = f" by {item.decided_by}" if item.decided_by else ""
        raise Conflict(f"This was already {item.status}{by}. {item.reason}".strip(), "already_closed")
    return item


def _apply(tree: Tree, item: InboxItem, person: User | None, approve: bool, reason: str) -> None:
    item.reason, follows_restore = reason, item.id == tree.home.restore_item_id
    if person:
        item.note_decision(person, approve, reason)
    close_item(tree, item, ItemStatus.APPROVED if approve else ItemStatus.REJECTED, person)
    if item.call_id:
        if not approve:
            because = f" Reason: {reason}" if reason else ""
            result = f"This call was rejected, and was not made.{because}"
            if item.kind == ItemKind.CONNECT:
                result = f"The user chose not to connect their {item.toolset} account, so the call was not made."
            settle(tree.get(ToolCall, item.call_id), CallStatus.DENIED, result)
    elif follows_restore:
        after_restore.follow_decision(tree, item)
    elif handler := item_handlers.get(item.kind):
        handler.after_decision(tree, item)
    wake(tree.get(Run, item.run_id))
    _audit(item, person, "approve" if approve else "reject", reason)


def _audit(item: InboxItem, person: User | None, action: str, reason: str) -> None:
    changes = {
        "run": [None, item.run_id],
        "tool": [None, item.tool],
        "arguments": [None, item.arguments]
        if item.edited_arguments is None
        else [item.arguments, item.edited_arguments],
        "reason": [None, reason],
    }
    changes = {name: pair for name, pair in changes.items() if pair[1] not in (None, "")}
    audit.record(person, action, "inbox", item.id, changes)
