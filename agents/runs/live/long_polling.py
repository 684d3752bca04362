from collections.abc import Callable

from agents.runs.models import LIVE, Run, RunStatus
from primer_site.core.runtime import news
from primer_site.core.runtime.event_loop import db


async def parked_or_ended(run: Run, seconds: float) -> Run | None:
    """The run once it is parked or has ended, or as it stands when time is up. None if it was deleted."""
    return await _once(run, lambda status: status not in LIVE, seconds)


async def unparked(run: Run, seconds: float) -> Run | None:
    return await _once(run, lambda status: status != RunStatus.PARKED, seconds)


async def _once(run: Run, is_awaited: Callable[[str], bool], seconds: float) -> Run | None:
    return await news.wait_until(
        lambda: db(Run.objects.select_related("home").filter(id=run.id).first),
        lambda now: now is None or is_awaited(now.status_shown),
        run.home_id,
        seconds,
        about="subrun" if run.parent_id else "run",
    )
