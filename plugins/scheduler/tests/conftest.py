import asyncio
from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from openclaw import RUN_EVENTS, Caller, RunEnded
from openclaw_commons.cron import WallClockTimer
from openclaw_testkit import Answer, FakeClock, eventually
from openclaw_testkit.telegram import FakeTelegram

BERLIN = ZoneInfo("Europe/Berlin")


class WallClock(FakeClock):
    """Its time of day can be set without its timers noticing, as a sleep or an admin does."""

    def __init__(self, now):
        super().__init__(now)
        self.offset = 0.0
        self._sleepers = set()

    def call_later(self, seconds, callback):
        cancel = super().call_later(seconds, callback)
        if not isinstance(getattr(callback, "__self__", None), WallClockTimer):
            return cancel
        assert seconds <= 60
        self._sleepers.add(callback)
        return lambda: (self._sleepers.discard(callback), cancel())

    def fire_timers(self):
        """Fire the scheduler's timers alone, so that no run in progress times out."""
        for wake in list(self._sleepers):
            wake()

    def now(self):
        return super().now() + self.offset

    def set(self, moment):
        self.offset += moment - self.now()


class Bench:
    """An install in Berlin, at 06:00 on Monday 2 March 2026. It calls methods past the socket,
    whose signatures would not survive this clock."""

    OWNER, GUEST = 111, 222

    def __init__(self, claw, model, telegram):
        self.claw, self.model, self.telegram = claw, model, telegram
        self.clock = WallClock(self.ms("2026-03-02T06:00") / 1000)
        self.outcomes = []
        self.plugins = {}
        self.timers = {}
        """The task of each, and whether that waits for it now."""
        claw.configure(model.config, {"agents": {"defaults": {"userTimezone": "Europe/Berlin"}}})

    @staticmethod
    def ms(local):
        return int(datetime.fromisoformat(local).replace(tzinfo=BERLIN).timestamp() * 1000)

    def with_telegram(self):
        access = {"dmPolicy": "allowlist", "allowFrom": [self.OWNER, self.GUEST]}
        owners = {"ownerAllowFrom": [f"telegram:{self.OWNER}"]}
        channels = {"telegram": self.telegram.config | access}
        self.claw.configure({"channels": channels, "commands": owners})
        self.telegram.open_chat(self.OWNER)
        return self

    async def start(self, *config):
        self.host = await self.claw.start(*config, clock=self.clock, plugins=self.plugins)
        assert not self.host.plugins.failures.get("scheduler")
        self.host.events.subscribe(RUN_EVENTS, self._on_run_event)
        return self

    async def restart(self, at=None):
        await self.host.stop()
        if at:
            self.clock.set(self.ms(at) / 1000)
        await self.start()

    async def configure(self, change):
        self.claw.configure(change)
        await self.host.refresh_config()

    async def call(self, method, **params):
        handler, shape, _ = self.host.registry.methods[f"cron.{method}"].loaded
        caller = Caller(user_id="owner", source_channel="cli", is_owner=True)
        call = SimpleNamespace(host=self.host, caller=caller)
        return (await handler(call, shape.model_validate(params))).to_json()

    async def add(self, schedule, message="Say good morning", **more):
        schedule = {"kind": "cron", "expr": schedule} if isinstance(schedule, str) else schedule
        payload = {"kind": "agentTurn", "message": message} | more.pop("payload", {})
        return (await self.call("add", schedule=schedule, payload=payload, **more))["id"]

    async def jobs(self):
        return (await self.call("list", includeDisabled=True))["jobs"]

    async def state(self, id):
        return (await self.call("get", id=id))["state"]

    async def wake_at(self, local):
        """Be at this time as after a sleep, once the scheduler's next nap has ended."""
        self.clock.set(self.ms(local) / 1000)
        await eventually(self._all_wait)  # A look that is under way has read the old time.
        self.clock.fire_timers()
        await eventually(self._all_wait)

    def _all_wait(self):
        return all(
            task.done() or (is_waiting and not timer._woken.is_set())
            for timer, (task, is_waiting) in self.timers.items()
        )

    async def until(self, look):
        async with asyncio.timeout(60):
            while not (found := await look() if asyncio.iscoroutinefunction(look) else look()):
                await self.clock.advance(0.001)
                await asyncio.sleep(0.02)
        return found

    async def runs(self, count):
        """Wait for this many runs to be recorded, and return them all, oldest first."""

        async def look():
            entries = (await self.call("runs", sortDir="asc", limit=1000))["entries"]
            return entries if len(entries) >= count else None

        return await self.until(look)

    async def use_tool(self, sender=OWNER, chat=0, **arguments):
        """Have the model call `cron` in a Telegram chat, and return what the tool answered."""
        count = len(self.outcomes)
        self.model.add(Answer(calls=[("cron", arguments)]), "NO_REPLY")
        self.telegram.say(sender, "Please see to it", chat=chat)
        await self.until(lambda: len(self.outcomes) > count)
        return self.model.requests[-1].last

    async def texts(self, count):
        """Wait for this many messages in Telegram. Its pacing needs the clock to move."""
        async with asyncio.timeout(60):
            while len(self.telegram.sent) < count:
                await self.clock.advance(0.05)
                await asyncio.sleep(0.02)
        return [(each.chat, each.text) for each in self.telegram.sent]

    def _on_run_event(self, event):
        if isinstance(event.step, RunEnded):
            self.outcomes.append(event.step.outcome)


@pytest.fixture
async def telegram():
    async with FakeTelegram() as fake:
        yield fake


@pytest.fixture
async def bench(model, telegram, claw, monkeypatch):
    bench, wait = Bench(claw, model, telegram), WallClockTimer.sleep_until

    async def watched(timer, until_ms):
        bench.timers[timer] = asyncio.current_task(), True
        await wait(timer, until_ms)
        bench.timers[timer] = asyncio.current_task(), False

    monkeypatch.setattr(WallClockTimer, "sleep_until", watched)
    return bench
