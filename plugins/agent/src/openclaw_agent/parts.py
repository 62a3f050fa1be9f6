"""What every session of one host shares."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from openclaw import TRACES, Host, Trace
from openclaw_agent.gate.approvals import Clearance
from openclaw_agent.pictures.fitting import PictureFitter
from openclaw_agent.profiles import Profiles
from openclaw_agent.queueing.endings import Endings
from openclaw_agent.queueing.slots import Slots
from openclaw_agent.sessions.scribe import Scribe
from openclaw_agent.sessions.store import Store
from openclaw_agent.storage.cleaning import Cleaner
from openclaw_agent.turn.reasoners import Reasoners
from openclaw_commons.database import Database
from openclaw_models.api import MODELS

QUICK_TOOL_SECONDS = 0.5
"""A run keeps its slot through a quicker call, so that it need not queue again after each."""


class Parts:
    def __init__(self, host: Host, database: Database) -> None:
        self.host = host
        self.models = host.services[MODELS]
        self.profiles = profiles = Profiles(host)
        self.store = Store(database)
        self.cleaner = Cleaner(host, self.store, profiles)
        self.scribe = Scribe()
        self.pictures = PictureFitter(host)
        self.endings = Endings(host, self.store)
        self.clearance = Clearance(host, database)
        self.slots = Slots(lambda: profiles.settings.agents.defaults.max_concurrent)
        self.subagent_slots = Slots(
            lambda: profiles.settings.agents.defaults.subagents.max_concurrent
        )
        self.reasoners = Reasoners()
        self.stopping = asyncio.Event()

    def step_aside(self, run_id: str) -> None:
        """Let others work while this run waits for someone. Its next model call queues again."""
        self.slots.give_back(run_id)
        self.subagent_slots.give_back(run_id)

    @contextmanager
    def waiting_for_tool(self, run_id: str) -> Iterator[None]:
        """Step aside if the call is slow, whatever it waits for: a node, a program or a server."""
        timer = asyncio.get_running_loop().call_later(QUICK_TOOL_SECONDS, self.step_aside, run_id)
        try:
            yield
        finally:
            timer.cancel()

    def trace(self, message_id: str, stage: str, text: str) -> None:
        text = self.host.secrets.redact(text)
        self.host.events.publish(TRACES, Trace(message_id=message_id, stage=stage, text=text))
