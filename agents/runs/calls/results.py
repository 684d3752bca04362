"""How a call ends, and how its result reaches the transcript."""

import json
from dataclasses import asdict
from functools import partial

from django.db import transaction
from django.utils import timezone

from agents.providers.models import Provider
from agents.runs.calls.waiting import ask_for_input, ask_to_connect, close_forms_of
from agents.runs.limits import MAX_RESULT_FOR_MODEL
from agents.runs.models import CallStatus, MessageRole, Run, RunStatus, ToolCall, Trust
from agents.runs.prompt.excerpts import start_within
from agents.runs.state import metrics, provenance
from agents.runs.state.tree import Tree
from primer_site.core.db import fast_rows
from primer_site.core.text import storable
from toolsets.contract import EndTurn, NeedsInput, NotConnected, Outcome, Relisted, Result, ToolError, Unknown, Wait

# The results of one step get this share of the window between them, so that no step alone can fill it.
SHARE_OF_WINDOW = 0.25
NEVER_CUT_LENGTH = 400
# For a model that its provider no longer lists.
DEFAULT_WINDOW = 8_192
HANDED_OFF = "handoff"


def settle(call: ToolCall, status: CallStatus, result: str) -> None:
    call.status, call.result, call.ended_at, call.wake_at = status, storable(result), timezone.now(), None
    call.resumption = None


def settle_as_unknown(tree: Tree, call: ToolCall, cause: str) -> None:
    tree.home.has_unknown_calls = True
    advice = "Check before relying on it. The same call again needs a person's approval."
    settle(call, CallStatus.UNKNOWN, f"{cause} The outcome is unknown: it may or may not have happened. {advice}")


def store_outcomes(tree: Tree, run: Run, outcomes: dict[str, Outcome]) -> None:
    for call in tree.undelivered_calls(run):
        if call.id in outcomes and call.status == CallStatus.STARTED:
            close_forms_of(tree, run, call)
            try:
                _store(tree, run, call, outcomes[call.id])
            except ToolError as error:
                settle(call, CallStatus.FAILED, str(error))
            transaction.on_commit(partial(metrics.count_call, call), robust=True)


def _store(tree: Tree, run: Run, call: ToolCall, outcome: Outcome) -> None:
    match outcome:
        case Result(text, is_error, images):
            settle(call, CallStatus.FAILED if is_error else CallStatus.SUCCEEDED, text)
            if outcome.is_trusted is not None and call.trust != Trust.UNTRUSTED:
                call.trust = Trust.TRUSTED if outcome.is_trusted else Trust.UNTRUSTED
            call.images = [asdict(image) for image in images] or None
            call.links = list(outcome.links) or None
        case Unknown(reason):
            settle_as_unknown(tree, call, reason)
        case Relisted():
            call.status, call.started_at, call.approved_as = CallStatus.PENDING, None, ""
        case NotConnected(toolset_id):
            ask_to_connect(tree, run, call, toolset_id)
        case NeedsInput():
            ask_for_input(tree, run, call, outcome)
        case Wait(begin):
            # Its result will be a person's or a model's words, and not the tool's.
            call.status, call.trust = CallStatus.PARKED, "" if call.trust == Trust.TRUSTED else call.trust
            begin()
        case EndTurn(text, apply):
            apply()
            settle(call, CallStatus.SUCCEEDED, text)
            run.stop_reason = HANDED_OFF


def abandon_calls(tree: Tree, run: Run, ending: str) -> None:
    """The run is ending, and each call still needs a result that says what became of it."""
    cause = "The run was cancelled" if ending == RunStatus.CANCELLED else "The run ended"
    for call in tree.undelivered_calls(run):
        if call.status == CallStatus.STARTED and ending != RunStatus.CANCELLED:
            settle_as_unknown(tree, call, f"{cause} while this call was under way.")
        elif call.started_at and not call.is_settled:
            tree.home.has_unknown_calls |= call.status == CallStatus.STARTED
            settle(call, CallStatus.CANCELLED, f"{cause} while this call was under way. It may have had effects.")
        elif not call.is_settled:
            settle(call, CallStatus.CANCELLED, f"{cause} before this call was made.")
    deliver(tree, run)


def deliver(tree: Tree, run: Run) -> None:
    """Append the settled calls' results, in the order asked."""
    calls = tree.undelivered_calls(run)
    long_results = sum(len(call.result) > NEVER_CUT_LENGTH for call in calls)
    tokens_each = _window_of(run) * SHARE_OF_WINDOW / long_results if long_results else 0
    for call in calls:
        content = _cut_to_fit(call.result, tokens_each)
        if call.asked_arguments is not None:
            edited = _cut_to_fit(json.dumps(call.arguments, ensure_ascii=False), 1000)
            content = f"{content}\n\n[The person who approved this call edited its arguments to {edited}]"
        is_error = call.status != CallStatus.SUCCEEDED
        fields = {"tool_call_id": call.id, "is_error": is_error, "run_id": run.id, "agent": run.agent_name}
        fields["has_images"] = any(image.get("for_models") for image in call.images or ())
        tree.append(tree.transcript_of(run), MessageRole.TOOL, content, **fields)
        provenance.note_result(tree, tree.transcript_of(run), call)
    run.undelivered_calls = 0
    if any(call.images for call in calls):
        # The next request reads them from their rows.
        tree.save()


def tokens_per_result(run: Run) -> float:
    """How much of a result of the present step is sure to reach the model uncut."""
    return _window_of(run) * SHARE_OF_WINDOW / max(run.undelivered_calls, 1)


def _window_of(run: Run) -> int:
    provider = run.version and fast_rows.get(Provider, run.version.provider)
    return (provider.context_window(run.version.model) if provider and run.version else None) or DEFAULT_WINDOW


def _cut_to_fit(text: str, tokens: float) -> str:
    start = start_within(text[:MAX_RESULT_FOR_MODEL], tokens, min_length=NEVER_CUT_LENGTH)
    if len(start) == len(text):
        return text
    note = f"Cut to fit: these are the first {len(start):,} of {len(text):,} characters. A person can see the rest."
    return f"{start}\n\n[{note}]"
