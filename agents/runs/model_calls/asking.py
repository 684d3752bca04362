"""One request to the model, either streamed to sockets or hidden from them."""

from contextlib import aclosing

from django.utils import timezone

from agents.providers.events import Answer, Progress, Retrying, TextDelta
from agents.providers.streaming import stream, whole_answer
from agents.runs.live.drafts import Draft
from agents.runs.state.moves import Ask, Reply


async def stream_reply(ask: Ask, draft: Draft) -> Reply:
    started_at, first_token_at = timezone.now(), None
    async with aclosing(stream(ask.endpoint, ask.prompt, retry=not ask.has_fallback)) as events:
        async for event in events:
            match event:
                case TextDelta():
                    draft.add(event.text)
                    first_token_at = first_token_at or timezone.now()
                case Progress():
                    draft.report(event.detail)
                case Retrying():
                    draft.start_over(event.detail)
                    first_token_at = None
                case Answer():
                    answer = event
    return Reply(ask, answer, started_at, first_token_at)


async def unseen_reply(ask: Ask) -> Reply:
    started_at = timezone.now()
    answer = await whole_answer(ask.endpoint, ask.prompt, retry=not ask.has_fallback)
    return Reply(ask, answer, started_at)
