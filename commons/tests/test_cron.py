import asyncio
from datetime import datetime
from math import inf
from zoneinfo import ZoneInfo

import pytest

from openclaw_commons.cron import WallClockTimer, check_cron, next_cron_time
from openclaw_commons.tasks import in_background
from openclaw_testkit import FakeClock


def ms(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


def test_a_field_for_seconds_must_be_allowed():
    assert check_cron("5 0 3 * * *", example="", allow_seconds=True) == "5 0 3 * * *"
    for wrong in ("5 0 3 * * *", "61 * * * *"):
        with pytest.raises(ValueError, match='such as "0 3'):
            check_cron(wrong, example="0 3 * * *")


def test_a_time_in_the_repeated_hour_matches_once():
    found = next_cron_time("30 2 * * *", ms("2026-10-25T02:10+01:00"), ZoneInfo("Europe/Berlin"))
    assert found == ms("2026-10-26T02:30+01:00")


async def test_the_loop_looks_again_after_its_longest_sleep_and_when_woken():
    clock, steps, dues = FakeClock(1000), asyncio.Queue(), iter([9_000_000, inf, inf])
    timer = WallClockTimer(clock, max_sleep_seconds=10)

    async def step():
        steps.put_nowait(clock.now())
        return next(dues)

    async with in_background(timer.run(step)):
        assert await steps.get() == 1000
        await clock.advance(10)
        assert await steps.get() == 1010
        await clock.advance(100)
        assert steps.empty()
        timer.wake()
        assert await steps.get() == 1110
