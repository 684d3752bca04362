"""Replacing the oldest part of a history with a summary. No stored message is changed."""

from dataclasses import replace

from agents.providers.events import KeptWaiting, ModelError
from agents.runs.engine.lease import Lease
from agents.runs.engine.lifecycle import complete
from agents.runs.engine.turn import record_unseen_step
from agents.runs.live.drafts import Draft
from agents.runs.model_calls import context_window
from agents.runs.model_calls.summaries import summarise
from agents.runs.models import MessageRole, Run
from agents.runs.prompt.history import Cut, Entry
from agents.runs.state.moves import Ask, Move
from agents.runs.state.tree import Tree
from primer_site.core.text import estimate_tokens

# A refused prompt shows that our estimate is low, so the next one aims at this share of its size.
SHARE_AFTER_TOO_LONG = 0.6


async def make_room(lease: Lease, ask: Ask, draft: Draft) -> Ask:
    """Compact if the prompt nears the window. If that fails, the history goes as it is."""
    space, used = context_window.space_for_history(ask), context_window.tokens_in(ask.history.messages)
    if used <= space * context_window.FULL_SHARE or lease.summary_failed:
        return ask
    part = context_window.oldest_part(ask.history, space, ask.start_seq)
    if not part or (used <= space and _tokens(part) < space * context_window.MIN_SHARE_TO_COMPACT):
        return ask
    return await _try_to_compact(lease, ask, part, space, draft) or ask


async def shorten(lease: Lease, ask: Ask, draft: Draft) -> Ask | None:
    """A shorter request than the one that the provider refused as too long, if there is one."""
    used = context_window.tokens_in(ask.history.messages)
    space = int(min(context_window.space_for_history(ask), used) * SHARE_AFTER_TOO_LONG)
    # Some servers count the room asked for the answer as part of the prompt.
    modest = replace(ask, max_output_tokens=ask.max_output_tokens and context_window.answer_room(ask))
    part = context_window.oldest_part(ask.history, space, ask.start_seq)
    if not part:
        return modest if modest.max_output_tokens != ask.max_output_tokens else None
    if not lease.summary_failed and (compacted := await _try_to_compact(lease, modest, part, space, draft)):
        return compacted
    await lease.note(_notify, "The oldest messages were left out of this request, since they do not fit.")
    cut = context_window.cut_through(ask.history, part)._replace(
        summary_seq=(ask.history.cut or Cut(0, 0, 0)).summary_seq
    )
    return replace(modest, history=ask.history.after(cut, ask.history.summary))


async def compact_now(lease: Lease, ask: Ask) -> Move | None:
    space = min(context_window.space_for_history(ask), context_window.tokens_in(ask.history.messages))
    if part := context_window.oldest_part(ask.history, space, ask.start_seq):
        with Draft(lease, ask.saw_seq) as draft:
            summary = (await _compact(lease, ask, part, context_window.space_for_history(ask), draft)).history.summary
    else:
        summary = ""
        await lease.note(_notify, "There is nothing to compact yet.")
    return await lease.write(complete, summary)


async def _try_to_compact(lease: Lease, ask: Ask, part: list[Entry], space: int, draft: Draft) -> Ask | None:
    try:
        return await _compact(lease, ask, part, space, draft)
    except ModelError as error:
        if isinstance(error, KeptWaiting) or ask.falls_back_on(error):
            raise
        lease.summary_failed = True
        await lease.note(_notify, f"The conversation could not be compacted. {error.detail}")
        return None


async def _compact(lease: Lease, ask: Ask, part: list[Entry], space: int, draft: Draft) -> Ask:
    draft.report("Compacting the conversation")
    summary = ask.history.summary
    async for reply in summarise(ask, part, space):
        await lease.note(record_unseen_step, reply)
        summary = reply.answer.text.strip()
    if estimate_tokens(summary) >= _tokens(part) + estimate_tokens(ask.history.summary):
        raise ModelError("summary_failed", "The model's summary was no shorter than what it summarised.")
    cut = await lease.note(_store_summary, summary, context_window.cut_through(ask.history, part))
    draft.report("")
    return replace(ask, history=ask.history.after(cut, summary))


def _tokens(part: list[Entry]) -> int:
    return context_window.tokens_in(entry.message for entry in part)


def _notify(tree: Tree, run: Run, text: str) -> None:
    tree.append(tree.transcript_of(run), MessageRole.NOTICE, text, run_id=run.id)


def _store_summary(tree: Tree, run: Run, summary: str, cut: Cut) -> Cut:
    transcript = tree.transcript_of(run)
    fields = {"run_id": run.id, "agent": run.agent_name, "saw_seq": cut.user_seq, "covers_seq": cut.other_seq}
    transcript.summary_seq = tree.append(transcript, MessageRole.SUMMARY, summary, **fields).seq
    return cut._replace(summary_seq=transcript.summary_seq)
