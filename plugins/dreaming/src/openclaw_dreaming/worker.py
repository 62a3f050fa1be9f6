"""Dreaming in a running host."""

import asyncio
import logging
from collections import deque

from openclaw import ClawError, Host
from openclaw_commons.cron import WallClockTimer
from openclaw_commons.roster import Roster
from openclaw_dreaming.consolidator import Consolidator
from openclaw_dreaming.schedule import next_sweep
from openclaw_dreaming.settings import DreamingSettings
from openclaw_memory_core.api import MEMORY, RECALLED, Recall

log = logging.getLogger(__name__)

MAX_WAITING = 1000
MAX_SLEEP_SECONDS = 900.0


class DreamingWorker:
    """Records owners' recalls, and sweeps each agent's candidates when that is due."""

    def __init__(self, host: Host) -> None:
        self.errors: dict[str, str] = {}
        """The current error of each agent that has one."""
        self._host, self._memory = host, host.services[MEMORY]
        self._waiting: deque[Recall] = deque(maxlen=MAX_WAITING)
        self.timer, self._lock = WallClockTimer(host.clock, MAX_SLEEP_SECONDS), asyncio.Lock()
        self._is_closing = False
        self._unsubscribe = host.events.subscribe(RECALLED, self._on_recall)
        self._task = host.tasks.supervise("dreaming", lambda: self.timer.run(self.catch_up))

    def consolidator(self, agent_id: str) -> Consolidator:
        return Consolidator(self._host, self._memory, agent_id)

    async def close(self) -> None:
        """Stop, after finishing a sweep that has begun and saving the last recalls."""
        self._unsubscribe()
        self._is_closing = True
        await self.catch_up()
        self._task.cancel()

    async def catch_up(self) -> float:
        """Do what is waiting or due, and return when to look again, in ms since the epoch."""
        async with self._lock:
            recalls, next_time = list(self._waiting), self._host.clock.now() + MAX_SLEEP_SECONDS
            self._waiting.clear()
            for agent_id in self._host.config.get(Roster).homes(self._host.paths):
                try:
                    if own := [each for each in recalls if each.agent_id == agent_id]:
                        await self.consolidator(agent_id).record(own)
                    if self._is_on and not self._is_closing:
                        next_time = min(next_time, await self._sweep_if_due(agent_id))
                    self.errors.pop(agent_id, None)
                except ClawError as error:
                    if self.errors.get(agent_id) != str(error):
                        log.warning("Dreaming failed for agent %s: %s", agent_id, error)
                    self.errors[agent_id] = str(error)
            return next_time * 1000

    @property
    def _is_on(self) -> bool:
        return self._host.config.get(DreamingSettings).enabled

    def _on_recall(self, recall: Recall) -> None:
        is_owners = recall.caller.is_owner and not recall.caller.is_guest
        if self._is_on and is_owners and recall.scope == "account":
            self._waiting.append(recall)
            self.timer.wake()

    async def _sweep_if_due(self, agent_id: str) -> float:
        consolidator, now = self.consolidator(agent_id), self._host.clock.now()
        last = (await consolidator.signals.load()).swept_at
        is_due = last and next_sweep(self._host.config, agent_id, last) <= now
        if is_due:
            await consolidator.sweep(apply=True)
        if is_due or (last or 0) > now:  # The clock may have been set back.
            await consolidator.signals.change(lambda signals: setattr(signals, "swept_at", now))
        return next_sweep(self._host.config, agent_id, now)
