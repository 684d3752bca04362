"""From stored messages to the messages of a request."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from agents.providers.adapters.common.images import without_images
from agents.providers.events import Call, Image, PromptMessage, Reasoning
from agents.runs.models import Message, MessageRole, Step, Transcript
from agents.runs.prompt.attachments import images_of_results, with_attachments
from primer_site.core.db import fast_rows

SUMMARY_HEADING = "Summary of the conversation so far:\n\n"
LEFT_OUT = "(Earlier messages are left out, since they could not be summarised.)"
REFUSED = "(This is left out, since the provider refused it.)"


class Cut(NamedTuple):
    """The messages that a summary replaces. User messages have their own limit, so a turn's request can stay."""

    # 0 when the messages were left out with no summary.
    summary_seq: int
    user_seq: int
    other_seq: int

    def covers(self, seq: int, role: str) -> bool:
        return seq <= (self.user_seq if role == MessageRole.USER else self.other_seq)


class Omission(NamedTuple):
    """A part of a message that one model is no longer sent, since its provider refuses requests that hold it."""

    seq: int
    part: Literal["text", "images"]
    # As provider/model, and the last seq of the first request that went without it.
    model: str = ""
    since_seq: int = 0


class Entry(NamedTuple):
    seq: int
    message: PromptMessage


@dataclass(frozen=True)
class History:
    """The entries are in the order of the request, which is not always that of their seqs."""

    entries: tuple[Entry, ...]
    cut: Cut | None = None
    summary: str = ""

    @property
    def messages(self) -> tuple[PromptMessage, ...]:
        opening = (PromptMessage("user", SUMMARY_HEADING + (self.summary or LEFT_OUT)),) if self.cut else ()
        return (*opening, *(entry.message for entry in self.entries))

    def without(self, omissions: Iterable[Omission]) -> "History":
        if not (parts := {(each.seq, each.part) for each in omissions}):
            return self
        summary = REFUSED if self.cut and (self.cut.summary_seq, "text") in parts else self.summary
        return History(tuple(_without(entry, parts) for entry in self.entries), self.cut, summary)

    def after(self, cut: Cut, summary: str) -> "History":
        return History(
            tuple(each for each in self.entries if not cut.covers(each.seq, each.message.role)), cut, summary
        )


def _without(entry: Entry, parts: set[tuple[int, Any]]) -> Entry:
    message = entry.message
    if (entry.seq, "text") in parts:
        calls = tuple(replace(call, arguments={}) for call in message.calls)
        message = replace(message, content=REFUSED, calls=calls, reasoning=None)
    if (entry.seq, "images") in parts:
        message = without_images(message)
    return Entry(entry.seq, message)


def omissions_for(transcript: Transcript, provider: str, model: str) -> list[Omission]:
    return [
        each for each in (Omission(*fields) for fields in transcript.omissions) if each.model == f"{provider}/{model}"
    ]


def current(transcript: Transcript) -> History:
    if not transcript.summary_seq:
        return History(_entries(fast_rows.find(Message, transcript_id=transcript.id)))
    (summary,) = fast_rows.find(Message, transcript_id=transcript.id, seq=transcript.summary_seq)
    cut = Cut(summary.seq, summary.saw_seq, summary.covers_seq)
    return History(_entries(_uncovered(transcript.id, cut)), cut, summary.content)


def as_sent(step: Step) -> History:
    """The history that a past step's request held."""
    omissions = omissions_for(step.run.transcript, step.provider, step.model)
    return _up_to(step).without(each for each in omissions if each.since_seq <= step.saw_seq)


def _up_to(step: Step) -> History:
    transcript_id = step.run.transcript_id
    messages = Message.objects.filter(transcript_id=transcript_id)
    if not step.cut:
        return History(_entries(messages.filter(seq__lte=step.saw_seq)))
    cut = Cut(*step.cut)
    summary = "".join(each.content for each in messages.filter(seq=cut.summary_seq))
    return History(_entries(_uncovered(transcript_id, cut, seq__lte=step.saw_seq)), cut, summary)


def _uncovered(transcript_id: str, cut: Cut, **bound: int) -> list[Message]:
    edge = max(cut.user_seq, cut.other_seq)
    messages = fast_rows.find(Message, transcript_id=transcript_id, seq__gt=edge, **bound)
    # Between the two edges lie the compacted steps of a long turn, which are not worth reading.
    kept_roles = [MessageRole.USER] if cut.user_seq < cut.other_seq else [MessageRole.ASSISTANT, MessageRole.TOOL]
    between = {"seq__gt": min(cut.user_seq, cut.other_seq), "seq__lte": edge}
    return messages + fast_rows.find(Message, transcript_id=transcript_id, role__in=kept_roles, **between)


def _entries(messages: Iterable[Message]) -> tuple[Entry, ...]:
    in_order = list(_in_request_order(sorted(messages, key=lambda message: message.seq)))
    images = images_of_results(in_order)
    return tuple(Entry(each.seq, _neutral(each, images.get(each.tool_call_id, ()))) for each in in_order)


def _in_request_order(messages: Iterable[Message]) -> Iterator[Message]:
    """A user message goes before the first answer that saw it, and so never between a call and its result."""
    unseen: deque[Message] = deque()
    for message in messages:
        if message.role == "user":
            # A typed answer to a question reaches the model as that call's result.
            if not message.tool_call_id:
                unseen.append(message)
        elif message.role == "assistant":
            while unseen and unseen[0].seq <= message.saw_seq:
                yield unseen.popleft()
            if message.tool_calls or message.content.strip():
                yield message
        elif message.role == "tool":
            yield message
    yield from unseen


def _neutral(message: Message, images: tuple[Image, ...]) -> PromptMessage:
    if message.attachments:
        return with_attachments(message)
    return PromptMessage(
        message.role,  # type: ignore[arg-type]
        message.content,
        tuple(Call(**call) for call in message.tool_calls) if message.tool_calls else (),
        message.tool_call_id,
        message.is_error,
        Reasoning(**message.reasoning) if message.reasoning else None,
        images,
    )
