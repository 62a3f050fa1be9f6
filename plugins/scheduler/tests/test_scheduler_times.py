"""When jobs are due, worked out with no host."""

import random
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from openclaw import ClawError
from openclaw_scheduler.durations import parse_duration, show_duration
from openclaw_scheduler.job_input import JobInput
from openclaw_scheduler.schedules import Cron, Every, next_due

BERLIN = ZoneInfo("Europe/Berlin")


def ms(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


def dues(schedule, start, count, zone=BERLIN):
    moments = [start]
    for _ in range(count):
        moments.append(next_due(schedule, moments[-1], zone))
    return moments[1:]


@pytest.mark.parametrize(
    ("expr", "start", "expected"),
    [
        ("0 7 * * *", "03-28T06:00+01", ["03-28T07:00+01", "03-29T07:00+02"]),
        ("30 2 * * *", "03-28T12:00+01", ["03-29T03:00+02", "03-30T02:30+02"]),
        ("30 2 * * *", "10-24T12:00+02", ["10-25T02:30+02", "10-26T02:30+01"]),
        ("30 2 * * *", "10-25T02:10+01", ["10-26T02:30+01"]),
        ("30 * * * *", "10-25T02:00+02", ["10-25T02:30+02", "10-25T02:30+01", "10-25T03:30+01"]),
        ("@daily", "03-02T00:00+01", ["03-03T00:00+01"]),
        ("15 0 9 ? * MON", "03-03T00:00+01", ["03-09T09:00:15+01"]),
    ],
    ids=["keeps its hour", "skipped", "repeated", "in the repeat", "hourly", "nickname", "seconds"],
)
def test_cron_across_daylight_saving(expr, start, expected):
    found = dues(Cron(expr=expr), ms(f"2026-{start}"), len(expected))

    assert found == [ms(f"2026-{each}") for each in expected]


@pytest.mark.parametrize("zone", ["America/Santiago", "Australia/Lord_Howe", "America/New_York"])
def test_a_daily_job_runs_once_on_each_day_of_a_year(zone):
    chance, zone = random.Random(zone), ZoneInfo(zone)
    for hour in (0, 1, 2, 23):
        schedule = Cron(expr=f"{chance.randrange(60)} {hour} * * *")
        moments = dues(schedule, ms("2026-01-01T00:00Z"), 366, zone)
        days = [datetime.fromtimestamp(each / 1000, zone).date() for each in moments]
        assert {(later - earlier).days for earlier, later in pairwise(days)} == {1}


def test_an_interval_keeps_to_its_grid():
    schedule = Every(every_ms=1000, anchor_ms=5500)

    assert [schedule.after(each) for each in (0, 5499, 5500, 9999)] == [5500, 5500, 6500, 10_500]


@pytest.mark.parametrize("expr", ["", "7am", "0 7 * *", "61 * * * *", "0 0 30 2 *", "*/0 * * * *"])
def test_a_bad_expression_is_refused_with_an_example(expr):
    with pytest.raises(ValidationError, match="five cron fields"):
        Cron(expr=expr)


def test_durations_survive_being_written_and_read():
    chance = random.Random(8)
    for length in (chance.randrange(10**7) * 1000 for _ in range(300)):
        assert parse_duration(show_duration(length)) == length
    assert parse_duration(" 1.5 Hours ") == parse_duration("1h 30min") == 5_400_000


@pytest.mark.parametrize("text", ["", "5", "m", "-5m", "2 months", "500ms", "1" * 5000 + "s"])
def test_what_is_no_duration(text):
    with pytest.raises(ValueError, match="such as"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"at": "in 2 minutes"}, "2026-03-28T12:02:00+01:00"),
        ({"at": "24h"}, "2026-03-29T13:00:00+02:00"),
        ({"at": "17:30"}, "2026-03-28T17:30:00+01:00"),
        ({"at": "9:00"}, "2026-03-29T09:00:00+02:00"),
        ({"at": "2026-07-01 09:00"}, "2026-07-01T09:00:00+02:00"),
        ({"at": "2026-07-01T09:00", "tz": "Asia/Tokyo"}, "2026-07-01T09:00:00+09:00"),
        ({"at": "2026-07-01T09:00Z", "tz": "Asia/Tokyo"}, "2026-07-01T09:00:00+00:00"),
    ],
)
def test_ways_to_name_a_moment(given, expected):
    assert JobInput(**given).fields(ms("2026-03-28T12:00+01"), BERLIN)["schedule"]["at"] == expected


@pytest.mark.parametrize(
    "given",
    [
        {"at": "soon"},
        {"at": "9" * 30 + "d"},
        {"at": "1m", "every": "1m"},
        {"at": "1m", "tz": "../etc"},
        {"every": "1d", "tz": "Mars"},
    ],
)
def test_an_unclear_wish_is_refused(given):
    with pytest.raises(ClawError):
        JobInput(**given).fields(ms("2026-03-28T12:00+01"), BERLIN)
