import asyncio
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import pytest

from openclaw import CONVERSATIONS, Caller, Inbound, Method, Value, tool
from openclaw_testkit import plugin


class Say(Value):
    text: str
    key: str
    caller: Caller
    wait: bool = True


def stand_in_channel():
    """A method that speaks as any caller, as a channel would after admitting them."""

    async def say(call, params):
        conversations = call.host.services[CONVERSATIONS]
        message = Inbound(
            id=uuid4().hex, caller=params.caller, text=params.text, session_key=params.key
        )
        await conversations.submit(message)
        if not params.wait:
            return {"runId": message.id}
        outcome = await conversations.wait(params.caller, message.id)
        return {**outcome.to_json(), "text": outcome.text}

    return plugin(register_methods=lambda: [Method("test.say", say, Say)])


@dataclass
class Latch:
    """The `wait` tool, which holds a run in a tool call until the test lets it go."""

    entered: asyncio.Event = field(default_factory=asyncio.Event)
    release: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def plugin(self):
        @tool(guest_safe=True)
        async def wait() -> str:
            """Wait."""
            self.entered.set()
            await self.release.wait()
            return "waited"

        return plugin(register_tools=lambda: [wait])


@pytest.fixture
def latch():
    return Latch()


@pytest.fixture
def start(claw, model, latch):
    """Start a gateway on the scripted model, and return a client of it."""

    async def start(*config, clock=None, **plugins):
        plugins = {"stand-in": stand_in_channel(), "latch": latch.plugin, **plugins}
        quick_stop = {"agents": {"defaults": {"shutdownGraceSeconds": 0}}}
        start.host = await claw.start(
            model.config, quick_stop, *config, plugins=plugins, clock=clock
        )
        assert start.host.config.warnings == []
        return await claw.connect()

    return start


@pytest.fixture
def said():
    """What the users in a request said, without the time that stands before it."""
    return lambda request: [
        each.text.split("]\n", 1)[-1] for each in request.messages if each.role == "user"
    ]


@pytest.fixture
def text_of():
    return lambda final: "".join(block["text"] for block in final["message"]["content"])


@pytest.fixture
def released_state(claw):
    """Fill the state directory with what release 0.1.0 wrote. Its database is kept as SQL."""
    source = Path(__file__).parent / "fixtures" / "state-0.1.0"
    shutil.copytree(
        source, claw.paths.state, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.sql")
    )
    with closing(sqlite3.connect(claw.paths.data / "agent.sqlite")) as database:
        database.executescript((source / "claw" / "agent.sql").read_text())
    return {"session": {"reset": {"mode": "off"}}}
