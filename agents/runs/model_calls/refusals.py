"""Getting past a provider that refuses a request for something earlier in it, such as a filtered text or a bad image.

No provider says which message it means, so parts are left out until it accepts. It is not tried at the first plain
refusal, whose cause is usually the new message or a setting, and the request that the turn answers is never left out.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from django.utils.text import Truncator

from agents.providers.events import ModelError
from agents.providers.transport.failures import ABOUT_CONTENT, is_refusal
from agents.runs.engine import turn
from agents.runs.engine.lease import Lease
from agents.runs.live.drafts import Draft
from agents.runs.model_calls.asking import unseen_reply
from agents.runs.models import MessageRole, Run
from agents.runs.prompt.history import REFUSED, History, Omission
from agents.runs.state.moves import Ask, Reply
from agents.runs.state.tree import Tree

# Refused requests cost nothing, so the likeliest parts are tried first with the full request.
MAX_GUESSES = 3
MAX_PROBES = 24
PROBE_TOKENS = 16
MAX_NAMED = 5

Requester = Callable[[Ask], Awaitable[Reply]]


async def ask_past_refusal(lease: Lease, ask: Ask, draft: Draft, request: Requester) -> Reply:
    first = await _outcome(request, ask)
    if _is_accepted(first) or not (suspects := _suspects(ask, first)):
        return _reply(first)
    draft.start_over("The provider refused the request. Looking for the message that it objects to")
    try:
        return await _leaving_out_culprits(lease, ask, request, first, suspects)
    except ModelError as error:
        # What this model refused must not go to another.
        if ask.falls_back_on(error):
            return _reply(first)
        raise


async def _leaving_out_culprits(
    lease: Lease, ask: Ask, request: Requester, first: Reply | ModelError, suspects: list[Omission]
) -> Reply:
    guesses = suspects if len(suspects) == 1 else _never_accepted(ask.history, suspects)[:MAX_GUESSES]
    for culprits in [*([guess] for guess in guesses), None]:
        if culprits := culprits or await _Search(lease, ask).among(suspects):
            outcome = await _outcome(request, _without(ask, culprits))
            await _count_if_filtered(lease, outcome)
            if _is_accepted(outcome):
                await _count_if_filtered(lease, first)
                await lease.note(_leave_out, ask, culprits)
                return _reply(outcome)
    return _reply(first)


async def _outcome(request: Requester, ask: Ask) -> Reply | ModelError:
    try:
        return await request(ask)
    except ModelError as error:
        if is_refusal(error):
            return error
        raise


def _is_accepted(outcome: Reply | ModelError) -> bool:
    return isinstance(outcome, Reply) and not outcome.answer.is_refusal


def _reply(outcome: Reply | ModelError) -> Reply:
    if isinstance(outcome, ModelError):
        raise outcome
    return outcome


async def _count_if_filtered(lease: Lease, outcome: Reply | ModelError) -> None:
    if isinstance(outcome, Reply) and outcome.answer.is_refusal:
        await lease.note(turn.record_unseen_step, outcome)


def _without(ask: Ask, omissions: Sequence[Omission]) -> Ask:
    return replace(ask, history=ask.history.without(omissions))


def _suspects(ask: Ask, refusal: Reply | ModelError) -> list[Omission]:
    """Oldest first. After a refusal, what this turn has added is suspect too, so that Retry can work."""
    entries, cut = ask.history.entries, ask.history.cut
    request = next((each.seq for each in entries if each.message.role == "user" and each.seq > ask.start_seq), 0)
    open_to_doubt = [each for each in entries if each.seq <= ask.start_seq or (ask.was_refused and each.seq != request)]
    is_error = isinstance(refusal, ModelError)
    doubts_text = ask.was_refused or (is_error and ABOUT_CONTENT.search(str(refusal)))
    suspects = [Omission(cut.summary_seq, "text")] if doubts_text and cut and cut.summary_seq else []
    for seq, message in open_to_doubt:
        if message.images and (is_error or doubts_text):
            suspects.append(Omission(seq, "images"))
        if doubts_text and message.content != REFUSED:
            suspects.append(Omission(seq, "text"))
    return suspects


def _never_accepted(history: History, suspects: list[Omission]) -> list[Omission]:
    """The messages that have no answer yet, and so were never in a request that the provider accepted."""
    unanswered: set[int] = set()
    for entry in history.entries:
        unanswered = set() if entry.message.role == "assistant" else unanswered | {entry.seq}
    return [suspect for suspect in suspects if suspect.seq in unanswered]


@dataclass
class _Search:
    lease: Lease
    ask: Ask
    probes: int = 0

    async def among(self, suspects: list[Omission]) -> list[Omission]:
        """The fewest parts to leave out for the request to pass. Empty if it is refused even without them all."""
        return await self._narrow(suspects, []) if await self._accepts_without(suspects) else []

    async def _narrow(self, suspects: list[Omission], gone: list[Omission]) -> list[Omission]:
        if len(suspects) == 1 or self.probes >= MAX_PROBES:
            return suspects
        older, newer = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        for half in (newer, older):
            if await self._accepts_without([*gone, *half]):
                return await self._narrow(half, gone)
        of_older = await self._narrow(older, [*gone, *newer])
        return of_older + await self._narrow(newer, [*gone, *of_older])

    async def _accepts_without(self, omissions: list[Omission]) -> bool:
        self.probes += 1
        outcome = await _outcome(unseen_reply, replace(_without(self.ask, omissions), max_output_tokens=PROBE_TOKENS))
        if isinstance(outcome, Reply):
            await self.lease.note(turn.record_unseen_step, outcome)
        return _is_accepted(outcome)


def _leave_out(tree: Tree, run: Run, ask: Ask, culprits: list[Omission]) -> None:
    transcript = tree.transcript_of(run)
    added = [each._replace(model=ask.endpoint.name, since_seq=ask.saw_seq) for each in culprits]
    transcript.omissions = [*transcript.omissions, *added]
    names = [_name(ask.history, each) for each in culprits[:MAX_NAMED]]
    more = f" and {len(culprits) - MAX_NAMED} more" if len(culprits) > MAX_NAMED else ""
    notice = f"Left out of what the model reads from here on, since its provider refuses it: {', '.join(names)}{more}."
    tree.append(transcript, MessageRole.NOTICE, notice, run_id=run.id)


def _name(history: History, omission: Omission) -> str:
    message = next((entry.message for entry in history.entries if entry.seq == omission.seq), None)
    if message is None:
        return "the summary"
    if omission.part == "images":
        return ", ".join(f"the image {image.name}" for image in message.images)
    if message.role == "tool":
        tools = {call.id: call.tool for entry in history.entries for call in entry.message.calls}
        return f"a result of {tools.get(message.call_id, 'a tool')}"
    opening = Truncator(" ".join(message.content[:200].split())).chars(40)
    return f"the {'message' if message.role == 'user' else 'answer'} “{opening}”"
