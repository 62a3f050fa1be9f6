"""Turns the options of `claw cron` and of the `cron` tool into the fields of a `JobSpec`."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from openclaw import ClawError, Value
from openclaw_commons.zones import known_zone
from openclaw_scheduler.durations import SECOND, parse_duration

_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)")


class JobInput(Value):
    """A job as a person or a model describes it: `at 17:30`, `every 2h`."""

    message: str | None = None
    at: str | None = None
    every: str | None = None
    cron: str | None = None
    tz: str | None = None
    name: str | None = None
    tools: tuple[str, ...] | None = None
    enabled: bool | None = None

    def fields(self, now: int, zone: tzinfo) -> dict[str, Any]:
        """Return only what was given, so that it also serves as a patch."""
        try:
            schedule = self._schedule(now, ZoneInfo(known_zone(self.tz)) if self.tz else zone)
        except (ValueError, OverflowError) as error:
            raise ClawError(str(error)) from None
        payload = without_none(message=self.message or None, toolsAllow=self.tools)
        return without_none(
            name=self.name or None, enabled=self.enabled, schedule=schedule, payload=payload or None
        )

    def _schedule(self, now: int, zone: tzinfo) -> dict[str, Any] | None:
        if sum(map(bool, (self.at, self.every, self.cron))) > 1:
            raise ValueError("give only one of at, every and cron")
        if self.at:
            return {"kind": "at", "at": _moment(self.at.strip(), now, zone).isoformat()}
        if self.every:
            if (length := parse_duration(self.every)) < SECOND:
                raise ValueError("an interval is one second or more")
            return {"kind": "every", "everyMs": length}
        if self.tz and not self.cron:
            raise ValueError("a time zone goes with at or cron, so give that too")
        return without_none(kind="cron", expr=self.cron, tz=self.tz or None) if self.cron else None


def without_none(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _moment(text: str, now: int, zone: tzinfo) -> datetime:
    current = datetime.fromtimestamp(now / 1000, UTC)
    if found := _TIME_OF_DAY.fullmatch(text):
        today = current.astimezone(zone).replace(
            hour=int(found[1]), minute=int(found[2]), second=0, microsecond=0
        )
        return today if today.timestamp() > now / 1000 else today + timedelta(days=1)
    try:
        if re.match(r"\d{4}-", text):
            time = datetime.fromisoformat(text)
            return time if time.tzinfo else time.replace(tzinfo=zone)
        delay = parse_duration(text.lower().removeprefix("in ").removeprefix("+"))
    except ValueError:
        raise ValueError(
            "expected a delay such as 20m, a time such as 17:30, or 2030-01-31T09:00"
        ) from None
    return (current + timedelta(milliseconds=delay)).astimezone(zone)
