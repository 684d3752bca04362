"""Cron expressions in a time zone."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import cache
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from django.core.exceptions import ValidationError
from django.utils import timezone

TIMES_SHOWN = 5
NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@cache
def zone_names() -> list[str]:
    # "localtime" would mean another zone on each worker.
    return sorted(available_timezones() - {"localtime", "Factory"})


def validate_zone(name: str) -> None:
    if name not in zone_names():
        city = [zone for zone in zone_names() if zone.lower().endswith(f"/{name.lower().replace(' ', '_')}")]
        example = (city or get_close_matches(name, zone_names(), 1) or ["Europe/Berlin"])[0]
        raise ValidationError(f"There is no time zone {name}. Give an IANA name, such as {example}.", "invalid")


def validate_cron(cron: str) -> None:
    if len(_fields(cron)) != 5:
        raise ValidationError("Give five fields: minute, hour, day of month, month and day of week.", "invalid")
    try:
        first = next(times_after(cron, "UTC", timezone.now()), None)
    except (CronSimError, ValueError) as error:
        raise ValidationError(f"This is not a cron expression. {error}.", "invalid") from None
    if first is None:
        raise ValidationError("No date matches this expression.", "invalid")


def times_after(cron: str, zone: str, moment: datetime) -> Iterator[datetime]:
    """Firing times in UTC. A time skipped by daylight saving fires at the change, and a repeated one fires once."""
    minute, hour, *dates = _fields(cron)
    if hour != "*":
        # cronsim follows the wall clock only where neither of these starts with a star.
        minute, hour = re.sub(r"^\*", "0-59", minute), re.sub(r"^\*", "0-23", hour)
    for local in CronSim(" ".join([minute, hour, *dates]), moment.astimezone(ZoneInfo(zone))):
        # From within a repeated hour, cronsim gives times in that hour's first pass.
        if local.astimezone(UTC) > moment:
            moment = local.astimezone(UTC)
            yield moment


def next_times(cron: str, zone: str) -> list[datetime]:
    """The next few, in the zone's own time."""
    return [time.astimezone(ZoneInfo(zone)) for time in islice(times_after(cron, zone, timezone.now()), TIMES_SHOWN)]


def in_words(cron: str) -> str:
    return CronSim(" ".join(_fields(cron)), timezone.now()).explain()


def _fields(cron: str) -> list[str]:
    return NICKNAMES.get(cron.strip().lower(), cron).split()
