"""The fixtures, which pytest loads through an entry point."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from pathlib import Path

import pytest
import pytest_asyncio

from openclaw_testkit.channels import FakeChannel
from openclaw_testkit.clock import FakeClock
from openclaw_testkit.fleet import Fleet
from openclaw_testkit.model import ScriptedModel
from openclaw_testkit.project import pytest_configure as pytest_configure
from openclaw_testkit.recorder import HookRecorder
from openclaw_testkit.scratch import Scratch
from openclaw_testkit.web import WebBrowser, open_web


@pytest_asyncio.fixture
async def claw(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> AsyncIterator[Scratch]:
    """A scratch install: `host = await claw.start(config)`, `await claw.run("status")`."""
    async with aclosing(Scratch(tmp_path)) as scratch:
        # platformdirs reads this process's own environment.
        monkeypatch.setenv("HOME", scratch.env["HOME"])
        for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME"):
            monkeypatch.delenv(name, raising=False)
        yield scratch


@pytest_asyncio.fixture
async def fleet(claw: Scratch, tmp_path: Path) -> AsyncIterator[Fleet]:
    """Nodes for the gateway of `claw`: `node = await fleet.join("office", model.config)`."""
    async with aclosing(Fleet(claw, tmp_path / "nodes")) as nodes:
        yield nodes


@pytest.fixture
def channel(claw: Scratch) -> FakeChannel:
    """A chat app in the hosts of `claw`: `assert await channel.ask("hi") == "ok"`."""
    return FakeChannel(claw)


@pytest.fixture
def hooks(claw: Scratch) -> HookRecorder:
    """The hooks that fired in the hosts of `claw`: `await hooks.wait_for("agent_end")`."""
    return claw.hooks


@pytest.fixture
def clock() -> FakeClock:
    """Hand it to `claw.start(clock=clock)`, then `await clock.advance(seconds)`."""
    return FakeClock()


@pytest_asyncio.fixture
async def model() -> AsyncIterator[ScriptedModel]:
    """A model server: `claw.start(model.config)`. A malformed request to it fails the test."""
    async with ScriptedModel() as server:
        yield server
    if server.violations:
        pytest.fail("\n".join(["The model server refused:", *server.violations]), pytrace=False)


@pytest_asyncio.fixture
async def web(claw: Scratch) -> AsyncIterator[WebBrowser]:
    """Chromium: `page = await web.open()` is a Playwright page, signed in to `claw`'s gateway."""
    async with open_web(claw) as opened:
        yield opened
