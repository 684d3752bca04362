"""An agent's turn: its next move, as a function of the stored rows, and what is stored of each answer."""

import logging
import math
from collections.abc import Collection
from dataclasses import asdict
from datetime import datetime, timedelta
from functools import lru_cache, partial

from django.db import transaction
from django.utils import timezone

from agents.models import LOAD_SKILL, Agent, AgentVersion
from agents.providers import outages
from agents.providers.events import Call, Finish, KeptWaiting, ModelError
from agents.providers.transport.advice import with_advice
from agents.providers.transport.failures import is_refusal
from agents.runs.calls.gating import advance_calls
from agents.runs.calls.permission import lost_access
from agents.runs.calls.results import deliver, settle
from agents.runs.engine import structured_output
from agents.runs.engine.lifecycle import complete, fail
from agents.runs.engine.model_choice import choose_model
from agents.runs.engine.requests import build_request, output_schema_of, output_tokens_left
from agents.runs.limits import MAX_CALLS_PER_STEP, MAX_PROVIDER_WAIT_SECONDS
from agents.runs.models import CallStatus, Message, MessageRole, Run, RunStatus, Step, ToolCall
from agents.runs.models.runs import TOKEN_COUNTS
from agents.runs.state import hooks, metrics
from agents.runs.state.moves import Allowlist, Ask, Compact, Move, Reply
from agents.runs.state.tree import Tree
from agents.runs.state.wakeups import wake
from primer_site.core.db import fast_rows
from primer_site.core.runtime.failure_isolation import tell_each

logger = logging.getLogger(__name__)

LIMITS = {
    "max_tool_rounds": "The turn stopped at the agent's limit of tool rounds.",
    "max_output_tokens": "The turn stopped at the agent's limit of output tokens.",
    "length": "The answer was cut off at the model's limit of output.",
    "content_filter": "The provider's content filter stopped the answer.",
}
BROKE_OFF = "The answer broke off here. The model does not read it."
UNPARSED_CALL = (
    "The model wrote a tool call as text, so nothing was run. Its server's tool parsing is off, or does not fit this "
    "model. An admin can switch it on, as with --enable-auto-tool-choice and --tool-call-parser in vLLM or --jinja in "
    "llama.cpp."
)


def next_move(tree: Tree, run: Run, in_hand: Collection[str]) -> Move | None:
    if tree.home.compaction_id:
        return None
    if (agent := agent_of(run)) is None:
        fail(tree, run, "agent_deleted", f"The agent {run.agent_name} has been deleted.")
        return None
    refusal = lost_access(tree, run, agent)
    allowed = Allowlist() if refusal else _allowlist(tree, agent, version_of(run))
    if calls := tree.undelivered_calls(run):
        dispatch = advance_calls(tree, run, allowed, in_hand)
        if not all(call.is_settled for call in calls):
            return dispatch
        deliver(tree, run)
    if refusal:
        fail(tree, run, "not_allowed", refusal)
        return None
    return ask_or_stop(tree, run, allowed)


def allowlist(tree: Tree, run: Run) -> Allowlist:
    agent = agent_of(run)
    return _allowlist(tree, agent, version_of(run)) if agent and not lost_access(tree, run, agent) else Allowlist()


def ask_or_stop(tree: Tree, run: Run, allowed: Allowlist) -> Ask | None:
    """The move once every call so far has its result."""
    version = version_of(run)
    if not run.stop_reason and output_tokens_left(run, version, tree.transcript_of(run)) == 0:
        run.stop_reason = "max_output_tokens"
    if run.stop_reason:
        _stop(tree, run, _last_answer(run))
    if not run.is_live:
        return None
    return _ask(tree, run, version, allowed)


def compaction_move(tree: Tree, run: Run, in_hand: Collection[str]) -> Move | None:
    read_seq = tree.home.read_seq
    ask = _ask(tree, run, version_of(run), Allowlist())
    # A message that came meanwhile is for the next turn to answer.
    tree.home.read_seq = read_seq
    return Compact(ask) if ask else None


def version_of(run: Run) -> AgentVersion:
    return _version(run.version_id)


@lru_cache(maxsize=256)
def _version(version_id: int) -> AgentVersion:
    """Versions never change."""
    return AgentVersion.objects.get(pk=version_id)


def agent_of(run: Run) -> Agent | None:
    version = version_of(run)
    agent = fast_rows.get(Agent, version.agent_name)
    # An agent made later under the same id is another agent.
    return agent if agent and agent.created_at <= version.created_at else None


def _allowlist(tree: Tree, agent: Agent, version: AgentVersion) -> Allowlist:
    """The version's tools, less those denied since."""
    ticked = {*agent.tools, LOAD_SKILL} if version.skills else set(agent.tools)
    tools = [tool for tool in version.callable_tools if tool in ticked or agent.allows(tool, tree.home.pinned_at)]
    return Allowlist(tools, agent.pins)


def _ask(tree: Tree, run: Run, version: AgentVersion, allowed: Allowlist) -> Ask | None:
    if run.wake_at:
        return None
    try:
        choice = choose_model(run, version)
    except ModelError as error:
        _fail_with(tree, run, error)
        return None
    if any(holds(tree, run, choice.endpoint) for holds in hooks.hold_model_call):
        return None
    transcript = tree.transcript_of(run)
    transcript.read_seq = transcript.last_seq
    return build_request(tree, run, version, choice, allowed)


def store_reply(tree: Tree, run: Run, reply: Reply) -> None:
    ask, answer = reply.ask, reply.answer
    if run.step_count != ask.steps_before:
        return  # An earlier try was committed, though its connection broke.
    run.step_count += 1
    run.turn_output_tokens += answer.usage.output_tokens
    transcript = tree.transcript_of(run)
    transcript.was_refused = answer.is_refusal
    _tell_of_unseen_images(tree, run, answer.unseen_images)
    message = tree.append(
        transcript,
        MessageRole.ASSISTANT,
        answer.text,
        agent=run.agent_name,
        run_id=run.id,
        saw_seq=ask.saw_seq,
        model=ask.endpoint.name,
        is_fallback=ask.is_fallback,
        citations=[each for find in hooks.find_citations for each in find(tree, answer.text)] or None,
        tool_calls=[{"id": call.id, "tool": call.tool, "arguments": call.arguments} for call in answer.calls] or None,
        reasoning=asdict(answer.reasoning) if answer.reasoning else None,
    )
    record_step(tree, run, reply, run.step_count, message.seq)
    if answer.has_unparsed_call:
        tree.append(transcript, MessageRole.NOTICE, UNPARSED_CALL, run_id=run.id, is_error=True)
    run.stop_reason = _stop_reason(run, reply)
    tree.add_calls(run, [_new_call(run, index, call) for index, call in enumerate(answer.calls)])
    if run.stop_reason:
        deliver(tree, run)
        _stop(tree, run, answer.text)


def _tell_of_unseen_images(tree: Tree, run: Run, names: tuple[str, ...]) -> None:
    """Add one notice for each image that the model could not see, and never repeat it."""
    for notice in (f"The model cannot see the image {name}, which is left out." for name in names):
        if not Message.objects.filter(transcript=run.transcript_id, role=MessageRole.NOTICE, content=notice).exists():
            tree.append(tree.transcript_of(run), MessageRole.NOTICE, notice, run_id=run.id)


def store_error(tree: Tree, run: Run, move: Ask | Compact, error: ModelError, began: datetime) -> None:
    ask = move if isinstance(move, Ask) else move.ask
    tell_each(hooks.on_model_error, run, ask, error, began)
    if outages.is_outage(error) or ask.falls_back_on(error):
        outages.note_down(ask.endpoint, error)
    if ask.falls_back_on(error):
        logger.warning("The run falls back to another model. %s", error.detail)
        run.tried_models = [*run.tried_models, ask.endpoint.name]
        return
    run.tried_models = []
    if isinstance(error, KeptWaiting) and run.seconds_kept_waiting + error.seconds <= MAX_PROVIDER_WAIT_SECONDS:
        run.seconds_kept_waiting += math.ceil(error.seconds)
        run.wake_at = timezone.now() + timedelta(seconds=error.seconds)
        return
    transcript = tree.transcript_of(run)
    if isinstance(move, Compact):
        notice = f"The conversation could not be compacted. {error.detail}"
        tree.append(transcript, MessageRole.NOTICE, notice, run_id=run.id, is_error=True)
    else:
        transcript.was_refused |= is_refusal(error)
        if error.broken_text.strip():
            fields = {"run_id": run.id, "agent": run.agent_name, "broken_text": error.broken_text}
            tree.append(transcript, MessageRole.NOTICE, BROKE_OFF, is_error=True, **fields)
    _fail_with(tree, run, error)


def _fail_with(tree: Tree, run: Run, error: ModelError) -> None:
    fail(tree, run, error.code, with_advice(error.code, error.detail, tree.owner.role))


def record_unseen_step(tree: Tree, run: Run, reply: Reply) -> None:
    record_step(tree, run, reply, number=0, message_seq=0)


def record_step(tree: Tree, run: Run, reply: Reply, number: int, message_seq: int) -> None:
    ask, usage = reply.ask, reply.answer.usage
    run.losses = run.seconds_kept_waiting = 0
    if number:
        run.tried_models = []
    for above in tree.lineage(run):
        for name in TOKEN_COUNTS:
            setattr(above, name, getattr(above, name) + getattr(usage, name))
        above.usage_estimated |= usage.estimated
    step = Step(
        run_id=run.id,
        number=number,
        provider=ask.endpoint.provider_id,
        model=ask.endpoint.model,
        message_seq=message_seq,
        saw_seq=ask.saw_seq,
        cut=ask.history.cut,
        tools_left_out=ask.tools_left_out,
        max_output_tokens=ask.max_output_tokens,
        finish=reply.answer.finish,
        **{name: getattr(usage, name) for name in TOKEN_COUNTS},
        usage_estimated=usage.estimated,
        started_at=reply.started_at,
        first_token_at=reply.first_token_at,
        ended_at=timezone.now(),
    )
    tell_each(hooks.on_reply, tree, run, reply, step)
    fast_rows.insert(step)
    transaction.on_commit(partial(metrics.count_step, step), robust=True)


def _stop_reason(run: Run, reply: Reply) -> str:
    """Why the turn ends with this answer, or "" if it goes on."""
    answer = reply.answer
    if answer.finish == Finish.LENGTH:
        return "max_output_tokens" if reply.ask.max_output_tokens else "length"
    if answer.finish == Finish.FILTERED:
        return "content_filter"
    if not answer.calls:
        return "stop"
    return "max_tool_rounds" if run.step_count > version_of(run).max_tool_rounds else ""


def _new_call(run: Run, index: int, asked: Call) -> ToolCall:
    place = {"run_id": run.id, "position": run.call_count + index, "step_number": run.step_count}
    call = ToolCall(id=asked.id, tool=asked.tool, arguments=asked.arguments, **place)
    if run.stop_reason:
        settle(call, CallStatus.CANCELLED, f"{LIMITS[run.stop_reason]} This call was not made.")
    elif asked.problem:
        settle(call, CallStatus.FAILED, asked.problem)
    elif index >= MAX_CALLS_PER_STEP:
        settle(call, CallStatus.FAILED, f"One step may make {MAX_CALLS_PER_STEP} calls, so this one was not made.")
    return call


def _last_answer(run: Run) -> str:
    answers = Message.objects.filter(transcript_id=run.transcript_id, seq__gt=run.start_seq, role=MessageRole.ASSISTANT)
    return answers.order_by("-seq").values_list("content", flat=True).first() or ""


def _stop(tree: Tree, run: Run, output: str) -> None:
    """Complete the turn. With an output schema that the answer misses, ask again or fail."""
    schema = output_schema_of(run, version_of(run))
    if schema is not None and run.stop_reason not in ("stop", *LIMITS):
        # It was handed off, so this is not its answer.
        complete(tree, run, None, run.stop_reason)
        return
    if schema is not None:
        output, run.output_json, problem = structured_output.read_output(output, schema)
        if problem:
            run.output_json, run.schema_misses = None, run.schema_misses + 1
            if run.stop_reason == "stop" and run.schema_misses < structured_output.ATTEMPTS:
                structured_output.ask_again(tree, run, problem)
            else:
                fail(tree, run, "output_schema", f"{LIMITS.get(run.stop_reason, '')} {problem}".strip())
            return
    if notice := LIMITS.get(run.stop_reason):
        tree.append(tree.transcript_of(run), MessageRole.NOTICE, notice, run_id=run.id)
    complete(tree, run, output, run.stop_reason)


def retried(tree: Tree, run: Run) -> None:
    """A turn that failed on its output schema ends in an answer, which must be asked for again."""
    run.schema_misses = 0
    if (schema := output_schema_of(run, version_of(run))) is None:
        return
    said = Message.objects.filter(transcript_id=run.transcript_id).exclude(role=MessageRole.NOTICE).order_by("-seq")
    if (last := said.first()) and last.role == MessageRole.ASSISTANT:
        structured_output.ask_again(tree, run, structured_output.read_output(last.content, schema).problem)


def child_ended(tree: Tree, parent: Run, child: Run) -> None:
    """A child's end is the result of the call that started it."""
    call = tree.get(ToolCall, child.parent_call_id)
    if child.status == RunStatus.COMPLETED:
        notice = LIMITS.get(child.stop_reason)
        settle(call, CallStatus.SUCCEEDED, f"{child.output_text}\n\n[{notice}]" if notice else child.output_text)
    elif child.status == RunStatus.FAILED:
        settle(call, CallStatus.FAILED, f"{child.name} failed. {child.error_detail}")
    else:
        settle(call, CallStatus.FAILED, f"{child.name} was cancelled before it finished.")
    wake(parent)
