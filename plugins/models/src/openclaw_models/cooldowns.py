"""Cooldowns: how long a credential that failed is tried only after the others."""

import asyncio
import json
import logging
from pathlib import Path
from typing import Literal

from openclaw import Backoff, Host, ModelError, ModelFault, ModelInfo, Value, write_atomically
from openclaw_commons.private import make_folder
from openclaw_models.settings import ModelSettings

log = logging.getLogger(__name__)

FILE_NAME = "claw-cooldowns.json"
CLOCK_SLACK_MS = 60_000
STEPS_SECONDS = (30, 60, 300)
HOUR = 3600
MAX_RECORDS = 1000

_CREDENTIAL_FAULTS = ("auth", "billing")
_MODEL_FAULTS = ("rate_limit", "overloaded", "timeout")


class Cooldown(Value):
    """The latest failure of one credential, and when its cooldown ends."""

    credential: str
    model: str | None = None
    """None if it applies to every model."""
    reason: ModelFault
    count: int
    failed_at: int
    until: int

    def is_running(self, now: int) -> bool:
        """A failure dated in the future comes from a wrong clock, and is ignored."""
        return self.failed_at - CLOCK_SLACK_MS <= now < self.until


class _File(Value):
    version: Literal[1]
    cooldowns: tuple[Cooldown, ...]


class Cooldowns:
    """One agent's cooldowns. Only the gateway writes their file, after a failure or a recovery."""

    def __init__(self, host: Host, folder: Path) -> None:
        self._host = host
        self._file = folder / FILE_NAME
        self._records: dict[tuple[str, str | None], Cooldown] = {}
        self._writing = asyncio.Lock()

    def load(self) -> None:
        """Read the file. This blocks."""
        try:
            text = self._file.read_text("utf-8-sig")
            stored = _File.model_validate_json(text).cooldowns
        except FileNotFoundError:
            return
        except (OSError, ValueError):
            log.warning("%s cannot be read, so no credential is resting", self._file)
            return
        self._records = {(each.credential, each.model): each for each in stored}

    def until(self, credential: str, model: str) -> int:
        """Return when the credential's cooldown ends for this model, or 0 if it has none."""
        records = (self._records.get((credential, scope)) for scope in (None, model))
        now = self._host.clock.now_ms()
        return max((each.until for each in records if each and each.is_running(now)), default=0)

    def longest(self, credential: str) -> Cooldown | None:
        now = self._host.clock.now_ms()
        own = (each for each in self._records.values() if each.credential == credential)
        return max((r for r in own if r.is_running(now)), key=lambda r: r.until, default=None)

    async def failed(self, credential: str, model: ModelInfo, error: ModelError) -> None:
        if error.kind not in _CREDENTIAL_FAULTS + _MODEL_FAULTS:
            return
        now = self._host.clock.now_ms()
        rules = self._host.config.get(ModelSettings).auth.cooldowns
        forgotten = now - rules.failure_window_hours * HOUR * 1000
        scope = model.id if error.kind in _MODEL_FAULTS else None
        last = self._records.get((credential, scope))
        if last and (last.reason == "billing") != (error.kind == "billing"):
            last = None
        if last and last.is_running(now):
            return  # Retries, and calls that were under way, are all one incident.
        count = last.count + 1 if last and last.failed_at > forgotten else 1
        seconds: float = STEPS_SECONDS[min(count, len(STEPS_SECONDS)) - 1]
        seconds = max(seconds, min(error.retry_after or 0, HOUR))
        if error.kind == "billing":
            by_provider = rules.billing_backoff_hours_by_provider
            hours = by_provider.get(model.provider, rules.billing_backoff_hours)
            seconds = Backoff(hours, rules.billing_max_hours).delay(count) * HOUR
        live = [
            (k, r) for k, r in self._records.items() if r.failed_at > forgotten or r.until > now
        ]
        self._records = dict(live[-MAX_RECORDS:])
        self._records[credential, scope] = Cooldown(
            credential=credential,
            model=scope,
            reason=error.kind,
            count=count,
            failed_at=now,
            until=now + int(seconds * 1000),
        )
        await self._save()

    async def succeeded(self, credential: str, model: str) -> None:
        cleared = [self._records.pop((credential, scope), None) for scope in (None, model)]
        if any(cleared):
            await self._save()

    async def _save(self) -> None:
        async with self._writing:
            data = _File(version=1, cooldowns=tuple(self._records.values())).to_json()
            await asyncio.to_thread(self._write, json.dumps(data).encode())

    def _write(self, data: bytes) -> None:
        try:
            make_folder(self._file.parent)
            write_atomically(self._file, data)
        except OSError as error:
            log.warning("%s cannot be written: %s", self._file, error.strerror)
