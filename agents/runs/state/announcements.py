"""The events that changes to runs publish. Their topic is the id of the home transcript."""

from collections.abc import Callable
from typing import Any

from agents.runs.limits import MAX_RESULT_IN_FRAME
from agents.runs.models import InboxItem, Message, Run, ToolCall
from agents.runs.serializers import call_json, item_json, message_json, run_json
from primer_site.core.registry import Registry
from primer_site.core.runtime.news import Event

OPERATORS_TOPIC = "inbox.operators"

# Higher apps add to these. Each is called in the transaction that made the change, and must not change runs.
on_run_status: Registry[Callable[[Run], None]] = Registry()
on_call_status: Registry[Callable[[Run, ToolCall], None]] = Registry()
on_item_status: Registry[Callable[[InboxItem], None]] = Registry()


def inbox_topic(user_id: int) -> str:
    return f"inbox.user{user_id}"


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
