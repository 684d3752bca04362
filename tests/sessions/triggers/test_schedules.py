from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessions.triggers.schedules import times_after

BERLIN = "Europe/Berlin"


def times(cron, start, count, zone=BERLIN):
    found = times_after(cron, zone, datetime.fromisoformat(start))
    return [time.astimezone(ZoneInfo(zone)).strftime("%d %H:%M%z") for time in islice(found, count)]


def test_a_time_that_the_clocks_skip_comes_as_they_land():
    assert times("30 2 * * *", "2026-03-28T00:00Z", 3) == ["28 02:30+0100", "29 03:00+0200", "30 02:30+0200"]


def test_a_time_that_the_clocks_repeat_comes_once():
    assert times("30 2 * * *", "2026-10-24T00:00Z", 3) == ["24 02:30+0200", "25 02:30+0200", "26 02:30+0100"]


def test_it_does_not_come_again_when_asked_from_within_the_repeated_hour():
    assert times("30 2 * * *", "2026-10-25T01:10Z", 1) == ["26 02:30+0100"]


def test_an_hourly_schedule_keeps_its_hour_through_the_change():
    assert times("0 * * * *", "2026-10-24T23:30Z", 3) == ["25 02:00+0200", "25 02:00+0100", "25 03:00+0100"]


@pytest.mark.parametrize("zone", [BERLIN, "America/New_York", "America/Santiago", "Australia/Lord_Howe"])
@settings(max_examples=8)
@given(hour=st.integers(0, 3), minute=st.integers(0, 59))
def test_a_daily_schedule_fires_on_each_day_of_a_year(zone, hour, minute):
    start = datetime(2026, 1, 1, tzinfo=ZoneInfo(zone)).astimezone(UTC) - timedelta(seconds=1)
    local = (time.astimezone(ZoneInfo(zone)) for time in times_after(f"{minute} {hour} * * *", zone, start))

    days = [time.timetuple().tm_yday for time in takewhile(lambda time: time.year == 2026, local)]

    assert days == list(range(1, 366))
