"""Calls that wait for their own user: to connect an account, or to fill in a server's form."""

from dataclasses import asdict
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from agents.runs.models import CallStatus, InboxItem, ItemKind, ItemStatus, Run, ToolCall
from agents.runs.state.inbox_items import close_item, open_item, withdraw_item
from agents.runs.state.tree import Tree, locked
from agents.runs.state.wakeups import wake
from primer_site.core.models import User
from primer_site.core.runtime.failure_isolation import sweep_rows
from toolsets.access import personal_toolsets
from toolsets.contract import SEPARATOR, Form, NeedsInput, Resumption
from toolsets.credentials.connections import connections_of
from toolsets.models import StoredToolset


def ask_to_connect(tree: Tree, run: Run, call: ToolCall, toolset_id: str) -> None:
    call.started_at = None
    question = f"Connect your own {toolset_id} account to go on."
    open_item(tree, run, ItemKind.CONNECT, call, question=question, for_operators=False, owner_may_settle=True)
    # They may have connected since the call looked.
    transaction.on_commit(partial(go_on_if_connected, toolset_id, tree.owner), robust=True)


def go_on_if_connected(toolset_id: str, user: User) -> None:
    if connections_of(user).filter(toolset=toolset_id).exists():
        sweep_rows(_waiting_to_connect(toolset_id).filter(owner=user), _go_on)


def toolset_changed(instance: StoredToolset, **signal: Any) -> None:
    transaction.on_commit(partial(_go_on_unless_per_user, instance.id), robust=True)


def _go_on_unless_per_user(toolset_id: str) -> None:
    """Nobody can connect to a toolset that is deleted or shared, so its calls go through the gate again."""
    if toolset_id not in personal_toolsets():
        sweep_rows(_waiting_to_connect(toolset_id), partial(_go_on, unneeded=True))


def _waiting_to_connect(toolset_id: str) -> QuerySet[InboxItem]:
    items = InboxItem.objects.open().filter(kind=ItemKind.CONNECT, tool__startswith=toolset_id + SEPARATOR)
    return items.select_related("run")


def _go_on(seen: InboxItem, unneeded: bool = False) -> None:
    with locked(seen.run.home_id) as tree:
        if (item := tree.get(InboxItem, seen.id)).is_open:
            if unneeded:
                withdraw_item(tree, item, f"{item.toolset} no longer takes each user's own account.")
            else:
                close_item(tree, item, ItemStatus.ANSWERED, tree.owner)
            tree.get(ToolCall, str(item.call_id)).status = CallStatus.PENDING
            wake(tree.get(Run, item.run_id))


def ask_for_input(tree: Tree, run: Run, call: ToolCall, wanted: NeedsInput) -> None:
    forms = {key: asdict(form) for key, form in wanted.forms.items()}
    call.resumption = {"state": wanted.state, "answers": {}, "forms": forms}
    _ask_next(tree, run, call)


def note_answer(tree: Tree, call: ToolCall, answer: dict[str, Any]) -> None:
    """For a parked call. Once its last form is answered, it goes through the gate again."""
    call.resumption["answers"][key := next(iter(call.resumption["forms"]))] = answer
    del call.resumption["forms"][key]
    _ask_next(tree, tree.get(Run, call.run_id), call)


def _ask_next(tree: Tree, run: Run, call: ToolCall) -> None:
    if form := next(iter(call.resumption["forms"].values()), None):
        open_form(tree, run, call, Form(**form))
    else:
        call.status = CallStatus.PENDING


def open_form(tree: Tree, run: Run, call: ToolCall, form: Form, **fields: Any) -> InboxItem:
    shape = {"url": form.url} if form.url else {"schema": form.schema}
    fields |= {"question": form.message, "form": shape, "for_operators": tree.home.shared, "owner_may_settle": True}
    return open_item(tree, run, ItemKind.FORM, call, **fields)


def resumption_of(call: ToolCall) -> Resumption | None:
    return Resumption(call.resumption["state"], call.resumption["answers"]) if call.resumption else None


def close_forms_of(tree: Tree, run: Run, call: ToolCall) -> None:
    """For a call that has ended while it held a form open."""
    for item in tree.find(InboxItem, call_id=call.id, status=ItemStatus.OPEN) if run.open_items else ():
        item.reason = "The server no longer waits for an answer."
        close_item(tree, item, ItemStatus.WITHDRAWN)
