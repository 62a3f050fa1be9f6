"""The service, which imports nothing more of Dreaming until that is turned on."""

from __future__ import annotations

from openclaw import Host, ServiceKey, lazy_imports
from openclaw_dreaming.settings import DreamingSettings

with lazy_imports():
    from openclaw_dreaming.worker import DreamingWorker


class DreamingService:
    """Starts the worker once the config turns Dreaming on."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.worker: DreamingWorker | None = None

    async def __aenter__(self) -> DreamingService:
        self.follow_config()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self.worker:
            await self.worker.close()

    def follow_config(self) -> None:
        if self.worker:
            self.worker.timer.wake()
        elif self._host.config.get(DreamingSettings).enabled:
            self.worker = DreamingWorker(self._host)


DREAMING = ServiceKey[DreamingService]("dreaming")
