"""The one loop. Starting, resuming and recovering a run are all `drive`.

Each write stores what just happened and returns the next move, in one transaction:

1. `requests.build_request` assembles the prompt from the system prompt and the history.
2. `ask_model` streams the model until it stops.
3. `gating.advance_calls` takes each requested call through the allowlist and the gate.
4. `make_calls` dispatches those that passed, and `results.deliver` feeds their results back.
5. That leads to the model again.
6. An answer with no calls completes the run. A run that must wait has no next move either, and is let go.
"""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import cast

from django.db import InterfaceError, OperationalError
from django.utils import timezone

from agents.providers.events import ModelError, PromptTooLong
from agents.runs.calls.images import with_pictures_for_models
from agents.runs.calls.results import store_outcomes
from agents.runs.engine import turn
from agents.runs.engine.call_channel import CallChannel
from agents.runs.engine.lease import Lease, Lost
from agents.runs.engine.lifecycle import fail
from agents.runs.live.drafts import Draft
from agents.runs.model_calls import compaction, refusals
from agents.runs.model_calls.asking import stream_reply
from agents.runs.state.moves import Ask, Compact, Dispatch, Move, Order, Prepare, Reply
from primer_site.core.errors import Refusal
from primer_site.core.secrecy.logs import current_run
from toolsets.contract import Outcome, Result
from toolsets.dispatch import call_tool

logger = logging.getLogger(__name__)

MAX_SHORTENINGS = 3
# In case the news of a decision is lost while other calls of the step are in flight.
LOOK_AGAIN_SECONDS = 2


async def drive(run_id: str) -> None:
    current_run.set(run_id)
    lease = Lease(run_id)
    try:
        move = await lease.claim()
        while move:
            move = await make(lease, move)
    except Lost:
        pass
    except (OperationalError, InterfaceError) as error:
        logger.warning("The run is left for the sweep: %s", error)
    except Exception:
        logger.exception("The run hit an error in primer")
        await lease.give_up("internal_error", "primer hit an error of its own. The worker's log has the cause.")
    finally:
        lease.close()


async def make(lease: Lease, move: Move) -> Move | None:
    began = timezone.now()
    try:
        match move:
            case Ask():
                return await lease.write(turn.store_reply, await ask_model(lease, move))
            case Dispatch():
                return await lease.write(store_outcomes, await make_calls(lease, move))
            case Compact():
                return await compaction.compact_now(lease, move.ask)
            case Prepare():
                return await prepare(lease, move)
    except ModelError as error:
        return await lease.write(turn.store_error, move, error, began)


async def prepare(lease: Lease, move: Prepare) -> Move | None:
    try:
        await move.work()
    except Refusal as refusal:
        return await lease.write(fail, refusal.code, refusal.detail)
    return await lease.write(lambda tree, run: None)


async def ask_model(lease: Lease, ask: Ask) -> Reply:
    with Draft(lease, ask.saw_seq) as draft:
        try:
            ask = await compaction.make_room(lease, ask, draft)
            return await refusals.ask_past_refusal(lease, ask, draft, partial(ask_within_window, lease, draft))
        except ModelError as error:
            if ask.falls_back_on(error):
                draft.start_over(f"{ask.endpoint.model} is not available. Trying another model")
            raise


async def ask_within_window(lease: Lease, draft: Draft, ask: Ask) -> Reply:
    for _ in range(MAX_SHORTENINGS):
        try:
            return await stream_reply(ask, draft)
        except PromptTooLong:
            if (shorter := await compaction.shorten(lease, ask, draft)) is None:
                raise
            ask = shorter
    return await stream_reply(ask, draft)


async def make_calls(lease: Lease, dispatch: Dispatch) -> dict[str, Outcome]:
    """Start the calls side by side, and return the outcomes that are there once anything has happened."""
    for order in dispatch.orders:
        task = lease.calls[order.context.call_id] = asyncio.create_task(make_call(lease, order))
        task.add_done_callback(lambda _: lease.has_news.set())
    with suppress(TimeoutError):
        async with asyncio.timeout(LOOK_AGAIN_SECONDS if dispatch.others_parked else None):
            await lease.has_news.wait()
    lease.has_news.clear()
    return {call_id: lease.calls.pop(call_id).result() for call_id, task in list(lease.calls.items()) if task.done()}


async def make_call(lease: Lease, order: Order) -> Outcome:
    await lease.confirm()
    channel = CallChannel(lease, order.context.call_id)
    context = replace(order.context, confirm=lease.confirm, report=channel.report, ask=channel.ask)
    outcome = await call_tool(order.toolset, order.tool, order.arguments, context)
    has_images = isinstance(outcome, Result) and outcome.images
    return await asyncio.to_thread(with_pictures_for_models, cast(Result, outcome)) if has_images else outcome
