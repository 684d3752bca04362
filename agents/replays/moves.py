"""A replay's next move. The one loop drives it like any turn, and it never orders a call to be made."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from django.db import transaction

from agents.models import Agent
from agents.replays.models import Replay
from agents.runs.calls.results import HANDED_OFF, deliver, settle
from agents.runs.engine import turn
from agents.runs.engine.lifecycle import delete_conversation
from agents.runs.models import CallStatus, MessageRole, Run, ToolCall
from agents.runs.state.moves import Allowlist, Ask
from agents.runs.state.tree import Tree
from primer_site.core.errors import Gone

PARTED = "parted"


def next_move(tree: Tree, run: Run, in_hand: Collection[str]) -> Ask | None:
    tools = turn.version_of(run).callable_tools
    if calls := tree.undelivered_calls(run):
        replay = Replay.objects.filter(pk=run.transcript_id).first()
        if replay is None:
            raise Gone("What it replays has been deleted.")
        for call in calls:
            if not call.is_settled:
                _answer(replay, run, call, is_ticked=call.tool in tools)
        deliver(tree, run)
        if not run.stop_reason:
            _steer(tree, run, replay)
        replay.save(update_fields=["used", "parted_at", "steers"])
    pins = Agent.objects.filter(pk=run.agent_name).values_list("pins", flat=True).first()
    return turn.ask_or_stop(tree, run, Allowlist(tools, pins or {}))


def _steer(tree: Tree, run: Run, replay: Replay) -> None:
    for steer in replay.steers:
        if steer["step"] <= run.step_count + 1:
            tree.append(tree.home, MessageRole.USER, steer["content"], run_id=run.id)
    replay.steers = [steer for steer in replay.steers if steer["step"] > run.step_count + 1]


def _without_nulls(value: Any) -> Any:
    """The gate may have dropped some from the recorded call."""
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _answer(replay: Replay, run: Run, call: ToolCall, is_ticked: bool) -> None:
    asked = _without_nulls(call.arguments)
    for place, entry in enumerate(replay.recording):
        matches = entry["tool"] == call.tool and _without_nulls(entry.get("arguments", asked)) == asked
        if matches and place not in replay.used and (is_ticked or entry.get("is_error")):
            replay.used = [*replay.used, place]
            settle(call, CallStatus.FAILED if entry.get("is_error") else CallStatus.SUCCEEDED, entry["result"])
            if entry.get("ends_turn") and not replay.parted_at:
                run.stop_reason = HANDED_OFF
            return
    cause = "This call is not in the recording." if is_ticked else "This version does not have that tool."
    settle(call, CallStatus.CANCELLED, cause)
    replay.parted_at, run.stop_reason = replay.parted_at or call.id, PARTED


def delete_copy(instance: Replay, **signal: Any) -> None:
    """A replay holds a copy of a conversation, which must not outlive the original."""
    transcript_id = instance.pk

    def delete() -> None:
        with suppress(Gone):
            delete_conversation(transcript_id)

    transaction.on_commit(delete)
