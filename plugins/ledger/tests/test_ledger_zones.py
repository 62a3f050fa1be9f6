"""A change of time zone hides no spending and lifts no budget."""

import shutil
from datetime import datetime
from itertools import permutations
from pathlib import Path

import pytest

from openclaw_testkit import FakeClock, Raw

# At this instant it is the 9th, the 10th and the 11th in these zones.
NOW = datetime.fromisoformat("2026-03-10T10:30Z").timestamp()
ZONES = ("Pacific/Pago_Pago", "Asia/Tokyo", "Pacific/Kiritimati")
BUDGET = {"budgets": {"gateway": {"tokens": 1000}}}
THOUSAND = (
    'data: {"choices": [{"index": 0, "delta": {"content": "ok"}, "finish_reason": "stop"}], '
    '"usage": {"prompt_tokens": 999, "completion_tokens": 1}}\n\ndata: [DONE]\n\n'
)
# Written by 0.1.0 in Asia/Tokyo: 1,000 tokens at NOW, and 100 a day earlier.
RELEASED = Path(__file__).parent / "fixtures" / "ledger-0.1.0.sqlite"


def zone(name):
    return {"agents": {"defaults": {"userTimezone": name}}}


@pytest.fixture
def attempt(claw, model, monkeypatch):
    async def attempt(at, *config, edit=None):
        """Try one turn in a new gateway. Return whether it was allowed, and the bill after it."""
        monkeypatch.setattr("time.time", lambda: at)  # Clients sign with the time.
        host = await claw.start(model.config, BUDGET, *config, clock=FakeClock(at))
        client = await claw.connect()
        if edit:
            model.add(Raw([THOUSAND]))
            await client.ask("spend it")
            claw.configure(edit)
            await host.refresh_config()
        asked = len(model.requests)
        await client.final(await client.send("more"))
        report = await client.call("ledger.usage", days=5)
        await host.stop()
        return len(model.requests) > asked, report

    return attempt


def tokens(report):
    return [day["tokens"] for day in report["days"]]


@pytest.mark.parametrize(("old", "new"), [*permutations(ZONES, 2)])
async def test_a_spent_budget_stays_spent_until_the_time_that_is_named(attempt, old, new):
    allowed, report = await attempt(NOW, zone(old), edit=zone(new))
    assert not allowed and tokens(report) == [0, 0, 0, 0, 1000]
    assert [each["isSpent"] for each in report["budgets"]] == [False, True]
    resets = report["resetsAt"] / 1000
    assert NOW < resets <= NOW + 86_400

    allowed, report = await attempt(resets - 1)
    assert not allowed and tokens(report)[-1] == 1000

    allowed, report = await attempt(resets)
    assert allowed and sum(tokens(report)[:-1]) == 1000


@pytest.mark.parametrize("name", ZONES)
async def test_a_ledger_of_the_first_release_counts_in_any_zone(claw, attempt, name):
    claw.paths.create()
    shutil.copy(RELEASED, claw.paths.data / "ledger.sqlite")

    allowed, report = await attempt(NOW + 60, zone(name))

    assert not allowed and tokens(report)[-1] == 1000 and sum(tokens(report)) == 1100
    assert (await attempt(report["resetsAt"] / 1000))[0]
