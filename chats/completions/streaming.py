"""A run as server-sent chunks, made of the frames that a chat's socket would get."""

import asyncio
import json
from collections.abc import AsyncIterator

from agents.runs.client_answers import ended_or_left_parked, text_for_client
from agents.runs.live.event_streams import KEEP_ALIVE, SILENCE, Frames
from agents.runs.live.feed import Feed, Frame
from agents.runs.models import Message, MessageRole, Run
from agents.runs.sources import sources_of
from chats.completions import shapes
from primer_site.core.runtime.event_loop import db

STARTED_AGAIN = "\n\n[The model was interrupted, and starts this answer again.]\n\n"


class Text:
    """A turn's answers as one text that only grows, since a chunk cannot be taken back."""

    def __init__(self, seq: int) -> None:
        self.seq = seq
        self.is_begun = False
        # The answer being written, and how much of it, or of an earlier try at it, the client has.
        self.draft = self.sent = ""

    def take(self, frame: Frame) -> str:
        """What the frame adds."""
        match frame:
            case {"type": "delta", "offset": offset, "text": text}:
                self.draft = self.draft[:offset] + text
                return "" if self.sent.startswith(self.draft) else self._catch_up()
            case {"type": "message", "message": {"role": "assistant", "seq": seq, "content": content}}:
                return self.finish_answer(seq, content)
        return ""

    def finish_answer(self, seq: int, content: str) -> str:
        self.draft = content
        added = self._catch_up() if content else ""
        self.seq, self.draft, self.sent = seq, "", ""
        return added

    def paragraph(self, text: str) -> str:
        was_begun, self.is_begun = self.is_begun, True
        return f"\n\n{text}" if was_begun else text

    def _catch_up(self) -> str:
        sent, self.sent = self.sent, self.draft
        if not sent:
            return self.paragraph(self.draft)
        return self.draft[len(sent) :] if self.draft.startswith(sent) else STARTED_AGAIN + self.draft


async def events(run: Run, origin: str, with_usage: bool, is_structured: bool) -> AsyncIterator[str]:
    """Structured output comes in one chunk, since an answer may miss its schema and be asked for again."""
    text = Text(run.home.asked_seq)
    frames = Frames()
    feeding = asyncio.create_task(Feed(run.home_id, text.seq, frames.hand_over).run())
    waiting = asyncio.create_task(ended_or_left_parked(run))
    waiting.add_done_callback(lambda _: frames.end())
    try:
        yield _event(shapes.chunk(run, {"role": "assistant", "content": ""}))
        while frame := await frames.next():
            if not is_structured and (added := text.take(frame)):
                yield _event(shapes.chunk(run, {"content": added}))
            elif frame is SILENCE:
                yield KEEP_ALIVE
    finally:
        feeding.cancel()
        waiting.cancel()
    yield await _ending(waiting.result(), text, origin, with_usage, is_structured)


async def _ending(run: Run | None, text: Text, origin: str, with_usage: bool, is_structured: bool) -> str:
    if run is None or not shapes.is_answer(run):
        return _event(shapes.failure(run, origin)[1])
    # The end of the run may be seen before the news of its last answers.
    unseen = Message.objects.filter(transcript=run.home_id, role=MessageRole.ASSISTANT, seq__gt=text.seq)
    answers = await db(lambda: list(unseen.order_by("seq").values_list("seq", "content")))
    rest = "".join(text.finish_answer(*answer) for answer in answers)
    if is_structured:
        rest = text_for_client(run, origin)
    elif run.is_live:
        rest += text.paragraph(text_for_client(run, origin))
    rest += await db(sources_of, run, origin)
    chunks = [shapes.chunk(run, {"content": rest})] if rest else []
    chunks.append(shapes.chunk(run, {}, shapes.finish_reason(run)))
    if with_usage:
        chunks.append(shapes.usage_chunk(run))
    return "".join(map(_event, chunks)) + "data: [DONE]\n\n"


def _event(shape: shapes.Shape) -> str:
    return f"data: {json.dumps(shape)}\n\n"
