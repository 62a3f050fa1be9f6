"""The `maxConcurrent` limits on runs at work across sessions."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from openclaw import Host
from openclaw_agent.settings import AgentSettings
from openclaw_agent.tracing import trace


@dataclass
class _Pool:
    holders: set[str] = field(default_factory=set)
    waiting: deque[tuple[str, asyncio.Future[None]]] = field(default_factory=deque)

    def fill(self, limit: int) -> None:
        while self.waiting and len(self.holders) < limit:
            run_id, granted = self.waiting.popleft()
            if not granted.cancelled():
                self.holders.add(run_id)
                granted.set_result(None)


class RunSlots:
    """Limits how many runs work at once: first come, first served, and sub-agents apart.

    A run gives up its slot while it waits for an approval or a slow tool.
    """

    def __init__(self, host: Host) -> None:
        self._host, self._agents, self._subagents = host, _Pool(), _Pool()

    async def acquire(self, run_id: str, *, is_subagent: bool) -> None:
        """Wait for a slot, unless the run has one. Call `release` even if this is cancelled."""
        pool = self._subagents if is_subagent else self._agents
        if run_id not in pool.holders:
            granted = asyncio.get_running_loop().create_future()
            pool.waiting.append((run_id, granted))
            self.fill()
            if not granted.done():
                trace(self._host, run_id, "queue", "Other runs held all of maxConcurrent.")
            await granted

    def release(self, run_id: str) -> None:
        """Let others work while this run waits or after it ends. Its next model call queues."""
        self._agents.holders.discard(run_id)
        self._subagents.holders.discard(run_id)
        self.fill()

    def fill(self) -> None:
        """Give out the slots that are free under the config now in force."""
        limits = self._host.config.get(AgentSettings).agents.defaults
        self._agents.fill(limits.max_concurrent)
        self._subagents.fill(limits.subagents.max_concurrent)
