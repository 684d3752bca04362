"""Answering the form of an MCP server."""

import json
from typing import Any

from django.core.exceptions import ValidationError

from agents.runs.calls.waiting import note_answer
from agents.runs.models import CallStatus, InboxItem, ItemStatus, Run, ToolCall
from agents.runs.state.inbox_items import close_item
from agents.runs.state.tree import Tree
from agents.runs.state.wakeups import wake
from primer_site.core import audit
from primer_site.core.models import User
from primer_site.core.runtime import time_limits
from toolsets.schemas import validation


def settle_form(tree: Tree, item: InboxItem, person: User | None, values: dict[str, Any] | None) -> None:
    """With no values it is declined, and with no person it has timed out. The server decides what follows."""
    if values is not None and (schema := item.form.get("schema")):
        item.answer = json.dumps(_checked(schema, values), ensure_ascii=False)
    if person:
        tree.home.add_requester(person)
    close_item(tree, item, ItemStatus.REJECTED if values is None else ItemStatus.ANSWERED, person)
    if (call := tree.get(ToolCall, str(item.call_id))).status == CallStatus.PARKED:
        note_answer(tree, call, item.form_answer)
        wake(tree.get(Run, item.run_id))
    # The answer belongs to a private conversation, so the log holds only that it was given.
    audit.record(person, "reject" if values is None else "answer", "inbox", item.id)


def _checked(schema: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    fields = schema["properties"]
    values = {name: field["default"] for name, field in fields.items() if field.get("default") is not None}
    # A null clears a field, so that it does not get its default.
    values = {name: value for name, value in (values | given).items() if value is not None}
    closed = schema | {"additionalProperties": False}
    task = time_limits.Task(lambda: validation.mismatch(closed, values), lambda: repr((closed, values)))
    (problem,) = time_limits.compute_all([task])
    if not problem and not all(map(_is_flat, values.values())):
        problem = "Each value must be a text, a number, true or false, or a list of texts."
    if problem:
        detail = problem if isinstance(problem, str) else "Checking the answer against the form took too long."
        raise ValidationError({"arguments": ValidationError(detail, "invalid")})
    return values


def _is_flat(value: Any) -> bool:
    return all(isinstance(each, str) for each in value) if isinstance(value, list) else not isinstance(value, dict)
