import os

import pytest

from openclaw import MESSAGING
from openclaw_testkit import eventually
from openclaw_testkit.telegram import FakeTelegram


@pytest.fixture(autouse=True)
def no_trusted_certificates(monkeypatch):
    """Each client would spend 60 ms on loading them, and the fake speaks plain HTTP."""
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)


@pytest.fixture
async def telegram():
    async with FakeTelegram() as fake:
        yield fake


class Bot:
    """An install with a Telegram bot whose owner is person 11."""

    def __init__(self, claw, model, telegram):
        self.claw = claw
        claw.configure(model.config, {"messages": {"queue": {"mode": "followup"}}})
        self.configure(allowFrom=[11], groupPolicy="open", **telegram.config)

    def configure(self, **keys):
        self.claw.configure({"channels": {"telegram": keys}})

    async def start(self, state="connected", clock=None, plugins=None, **keys):
        self.configure(**keys)
        self.host = await self.claw.start(clock=clock, plugins=plugins)
        assert not self.host.plugins.failures and not self.host.config.warnings
        return await self.until(state)

    async def until(self, state):
        async def look():
            [status] = await self.host.services[MESSAGING].status()
            return status.state == state and status

        return await eventually(look)


@pytest.fixture
def bot(telegram, model, claw):
    return Bot(claw, model, telegram)
