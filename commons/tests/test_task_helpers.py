import asyncio

import pytest

from openclaw import Backoff
from openclaw_commons.tasks import cancel_and_wait, first_to_finish, in_background


async def forever(cleaned):
    try:
        await asyncio.Event().wait()
    finally:
        await asyncio.sleep(0)
        cleaned.append(True)


async def answer():
    return 42


async def fail():
    raise ValueError("no")


async def test_the_first_to_finish_decides_and_the_rest_have_ended():
    cleaned = []
    assert await first_to_finish(forever(cleaned), answer()) == 42
    with pytest.raises(ValueError, match="no"):
        await first_to_finish(forever(cleaned), fail())
    assert cleaned == [True, True]


async def test_cancelling_a_race_ends_all_of_it():
    cleaned = []
    async with in_background(first_to_finish(forever(cleaned), forever(cleaned))) as race:
        await first_to_finish(answer())
    assert race.cancelled() and cleaned == [True, True]


async def test_background_work_gives_its_result_or_ends_with_the_block():
    cleaned = []
    with pytest.raises(ValueError, match="no"):
        async with in_background(forever(cleaned)), in_background(answer()) as task:
            assert await task == 42
            await fail()
    assert cleaned == [True]


async def test_a_task_that_ignores_cancellation_is_waited_for_only_so_long():
    release = asyncio.Event()

    async def stubborn():
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await release.wait()

    task = asyncio.create_task(stubborn())
    await asyncio.sleep(0)
    await cancel_and_wait(None, task, seconds=0)
    assert not task.done()
    release.set()
    await task


def test_backoff_doubles_up_to_its_limit_and_starts_over():
    backoff = Backoff(1, 5)
    assert [backoff.next_delay() for _ in range(5)] == [1, 2, 4, 5, 5]
    assert [backoff.next_delay(ran_for=5), backoff.next_delay(ran_for=6)] == [5, 1]
    backoff.next_delay()
    backoff.reset()
    assert backoff.next_delay() == 1 and backoff.delay(10**6) == 5
