from agents.runs.models import LIVE, Run
from primer_site.core import news
from primer_site.core.event_loop import db


async def parked_or_ended(run: Run, seconds: float) -> Run | None:
    """The run once it is parked or has ended, or as it stands when time is up. None if it was deleted."""
    return await news.wait_until(
        lambda: db(Run.objects.select_related("home").filter(id=run.id).first),
        lambda now: now is None or now.status_shown not in LIVE,
        run.home_id,
        seconds,
        about="subrun" if run.parent_id else "run",
    )
