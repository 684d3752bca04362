"""A stored turn, as what a replay needs."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Max

from agents.models import Agent
from agents.runs.calls.results import HANDED_OFF
from agents.runs.engine.structured_output import instruction
from agents.runs.models import CallStatus, Message, MessageRole, Run, Step
from agents.runs.prompt import history
from agents.runs.prompt.attachments import with_attachments
from agents.runs.state.moves import TURN
from primer_site.core.errors import Conflict


@dataclass(frozen=True)
class Script:
    """In the formats of a check."""

    messages: list[dict[str, Any]]
    system_suffix: str
    recording: list[dict[str, Any]]
    steers: list[dict[str, Any]]


def agent_of_turn(run: Run) -> Agent:
    """Raises Conflict unless the run can be replayed."""
    if run.kind != TURN or run.version is None:
        raise Conflict(f"Only an agent's turn can be replayed, and this run is a {run.kind}.", "not_a_turn")
    if run.is_live:
        raise Conflict("The turn has not ended yet.", "run_live")
    if run.version.agent is None:
        raise Conflict(f"The agent {run.agent_name} has been deleted.", "agent_deleted")
    return run.version.agent


def script_of(run: Run) -> Script:
    suffixes = [run.transcript.system_suffix, "" if run.output_schema is None else instruction(run.output_schema)]
    return Script(_opening(run), "\n\n".join(filter(None, suffixes)), _recording(run), _steers(run))


def _steers(run: Run) -> list[dict[str, Any]]:
    """What people wrote after the first step, each with the step that read it. An answer to a question is a result."""
    saw = dict(run.steps.filter(number__gt=0).order_by("number").values_list("number", "saw_seq"))
    later = Message.objects.filter(transcript=run.transcript_id, role=MessageRole.USER, tool_call_id="", is_error=False)
    later = later.filter(seq__gt=saw.get(1, 0), seq__lte=max(saw.values(), default=0)).order_by("seq")
    return [
        {
            "step": next(number for number, seq in saw.items() if seq >= message.seq),
            "content": with_attachments(message).content if message.attachments else message.content,
        }
        for message in later
    ]


def _opening(run: Run) -> list[dict[str, Any]]:
    """The history of the turn's first request."""
    first = run.steps.filter(number=1).first()
    if first is None:
        before_end = Message.objects.filter(transcript=run.transcript_id, created_at__lte=run.ended_at)
        first = Step(run=run, saw_seq=before_end.aggregate(last=Max("seq", default=0))["last"])
    sent = history.as_sent(first).messages
    results = {message.call_id: message for message in sent if message.role == "tool"}
    messages: list[dict[str, Any]] = []
    for message in sent:
        if message.role != "tool":
            calls = [
                _entry(call.tool, call.arguments, results[call.id].content, results[call.id].is_error)
                for call in message.calls
            ]
            messages.append({"role": message.role, "content": message.content} | ({"calls": calls} if calls else {}))
    # What was shown of an answer that was then cancelled.
    while messages and messages[-1]["role"] != "user":
        messages.pop()
    return messages


def _recording(run: Run) -> list[dict[str, Any]]:
    results = Message.objects.filter(transcript=run.transcript_id, run_id=run.id, role=MessageRole.TOOL)
    as_given = dict(results.values_list("tool_call_id", "content"))
    recording = []
    for call in run.calls.exclude(status=CallStatus.CANCELLED).defer("result", "images"):
        asked = call.arguments if call.asked_arguments is None else call.asked_arguments
        entry = _entry(call.tool, asked, as_given[call.id], call.status != CallStatus.SUCCEEDED)
        is_last = run.stop_reason == HANDED_OFF and call.step_number == run.step_count
        recording.append(entry | {"ends_turn": True} if is_last else entry)
    return recording


def _entry(tool: str, arguments: dict[str, Any], result: str, is_error: bool) -> dict[str, Any]:
    return {"tool": tool, "arguments": arguments, "result": result} | ({"is_error": True} if is_error else {})
