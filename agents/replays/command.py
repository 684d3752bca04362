"""What `primer check` does."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError

from agents.models import Agent
from agents.replays.models import Replay
from agents.replays.starting import Trial, run_checks
from agents.replays.verdicts import FAILED, Verdict, verdict_of
from agents.runs.engine.lifecycle import cancel_everything
from agents.runs.live.long_polling import parked_or_ended
from agents.runs.loop import drive
from agents.runs.models import LIVE, RunStatus
from primer_site.core.errors import Conflict, words_of
from primer_site.core.models import Role, User
from primer_site.core.runtime import worker
from primer_site.core.runtime.event_loop import db, spawn, submit


class CannotCheck(Exception):
    pass


def check_agent(agent_id: str, username: str | None, trial: Trial, seconds: float) -> dict[str, Verdict]:
    """By the id of the check."""
    if (agent := Agent.objects.filter(pk=agent_id).first()) is None:
        raise CannotCheck(f"There is no agent {agent_id}.")
    who = {"username": username} if username else {"role": Role.ADMIN}
    if (user := User.objects.filter(is_active=True, **who).order_by("pk").first()) is None:
        raise CannotCheck(f"There is no active {username or 'admin'}. Make one with `primer createuser`.")
    try:
        replays = run_checks(agent, user, trial)
    except (Conflict, PermissionDenied, ValidationError) as error:
        raise CannotCheck(words_of(error)) from None
    verdicts = submit(_verdicts(replays, seconds)).result()
    return {str(replay.of_check_id): verdict for replay, verdict in zip(replays, verdicts, strict=True)}


async def _verdicts(replays: list[Replay], seconds: float) -> list[Verdict]:
    """A replay that cannot end in time is cancelled, and fails."""
    if settings.PRIMER_REDIS_URL:
        return await asyncio.gather(*(_verdict(replay, seconds) for replay in replays))
    async with _counted_as_alive():
        driving = [spawn(drive(replay.run_id)) for replay in replays]
        verdicts = await asyncio.gather(*(_verdict(replay, seconds) for replay in replays))
        for task in driving:
            task.cancel()
    return verdicts


async def _verdict(replay: Replay, seconds: float) -> Verdict:
    run = await parked_or_ended(replay.run, seconds)
    if run is None:
        return Verdict(FAILED, ["The check was deleted while it ran."])
    if run.status in LIVE:
        await db(cancel_everything, replay.pk)
        is_parked = run.status_shown == RunStatus.PARKED
        return Verdict(FAILED, ["A budget held it back." if is_parked else f"It did not end within {seconds:g} s."])
    return await db(lambda: verdict_of(Replay.objects.get(pk=replay.pk)))


@asynccontextmanager
async def _counted_as_alive() -> AsyncIterator[None]:
    """The heartbeat keeps a server on the same database from taking our runs. With no sweep, we take none of its."""
    done = threading.Event()
    await db(worker.beat)
    threading.Thread(target=worker.repeat, args=([worker.beat], done), daemon=True).start()
    try:
        yield
    finally:
        done.set()
        await worker.stop()
