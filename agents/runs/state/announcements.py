"""The events that changes to runs publish. Their topic is the id of the home transcript."""

from collections.abc import Callable
from typing import Any

from agents.runs.limits import MAX_RESULT_IN_FRAME
from agents.runs.models import InboxItem, Message, Run, ToolCall
from agents.runs.serializers import call_json, item_json, message_json, run_json
from primer_site.core.models import Role, User
from primer_site.core.registry import Registry
from primer_site.core.runtime.news import Event

OPERATORS_TOPIC = "inbox.operators"
ADMINS_TOPIC = "inbox.admins"

# Higher apps add to these. Each is called in the transaction that made the change, and must not change runs.
on_run_status: Registry[Callable[[Run], None]] = Registry()
on_call_status: Registry[Callable[[Run, ToolCall], None]] = Registry()
on_item_status: Registry[Callable[[InboxItem], None]] = Registry()
# One of its approvers has agreed, and it waits for more.
on_item_vote: Registry[Callable[[InboxItem], None]] = Registry()
# Given the approval that changed with the call, if one did. Unlike the others, it fails the transaction if it raises.
on_call_change: Registry[Callable[[Run, ToolCall, InboxItem | None], None]] = Registry()


def inbox_topic(user_id: int) -> str:
    return f"inbox.user{user_id}"


def group_topic(group_id: str) -> str:
    return f"inbox.group.{group_id}"


def topics_of(item: InboxItem) -> list[str]:
    topics = [inbox_topic(item.owner_id), *map(group_topic, item.approver_groups)]
    if item.for_operators:
        return [*topics, OPERATORS_TOPIC]
    return [*topics, ADMINS_TOPIC] if item.quorums else topics


def topics_for(user: User) -> list[str]:
    by_role = {OPERATORS_TOPIC: Role.OPERATOR, ADMINS_TOPIC: Role.ADMIN}
    own = [inbox_topic(user.pk), *map(group_topic, user.group_ids)]
    return [*own, *(topic for topic, role in by_role.items() if user.has_role(role))]


def message_event(message: Message) -> Event:
    return {"type": "message", "message": message_json(message), "saw_seq": message.saw_seq}


def run_event(run: Run) -> Event:
    if run.parent_id:
        return {"type": "subrun", "run": run.id, "parent": run.parent_id, "status": str(run.status_shown)}
    shape = run_json(run)
    shape["tool_calls"] = [_brief(call) for call in shape["tool_calls"]]
    return {"type": "run", "run": shape, "revision": run.revision, "worker": run.worker, "seq": run.home.last_seq}


def call_event(call: ToolCall) -> Event:
    return {"type": "call", "run": call.run_id, "call": _brief(call_json(call))}


def item_event(item: InboxItem) -> Event:
    return {"type": "inbox", "item": item_json(item)}


def _brief(call: dict[str, Any]) -> dict[str, Any]:
    if len(call["result"] or "") <= MAX_RESULT_IN_FRAME:
        return call
    return call | {"result": call["result"][:MAX_RESULT_IN_FRAME], "result_is_cut": True}
