"""When a job is due. Moments are milliseconds since the epoch."""

from datetime import UTC, datetime, tzinfo
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from openclaw import Value
from openclaw_commons.cron import check_cron, next_cron_time
from openclaw_commons.zones import ZoneName
from openclaw_scheduler.durations import DAY, SECOND, show_duration

Moment = Annotated[int, Field(ge=0, le=32_503_680_000_000)]  # The year 3000.

_EXAMPLE = "0 7 * * 1-5"
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


class At(Value):
    """A schedule that is due once."""

    kind: Literal["at"] = "at"
    at: str = Field(max_length=64)
    """ISO 8601. Without an offset it is in the user's zone."""

    @field_validator("at")
    @classmethod
    def _is_time(cls, text: str) -> str:
        try:
            if 1971 <= datetime.fromisoformat(text.strip()).year < 3000:
                return text.strip()
        except ValueError:
            pass
        raise ValueError("expected a date and time such as 2030-01-31T09:00")

    def moment(self, zone: tzinfo) -> int:
        time = datetime.fromisoformat(self.at)
        return int((time if time.tzinfo else time.replace(tzinfo=zone)).timestamp() * SECOND)

    def __str__(self) -> str:
        return "once"


class Every(Value):
    """A schedule by elapsed time, which takes no notice of daylight saving."""

    kind: Literal["every"] = "every"
    every_ms: int = Field(ge=SECOND, le=3660 * DAY)
    anchor_ms: Moment | None = None
    """A moment on its grid. By default, when the schedule was set."""

    def after(self, moment: int) -> int:
        anchor = moment if self.anchor_ms is None else self.anchor_ms
        return anchor + max((moment - anchor) // self.every_ms + 1, 0) * self.every_ms

    def __str__(self) -> str:
        return f"every {show_duration(self.every_ms)}"


class Cron(Value):
    """A schedule by the calendar."""

    kind: Literal["cron"] = "cron"
    expr: str = Field(max_length=500)
    tz: ZoneName | None = None

    @field_validator("expr")
    @classmethod
    def _is_cron(cls, text: str) -> str:
        text = " ".join(text.replace("?", "*").split())
        text = _NICKNAMES.get(text.lower(), text)
        check_cron(text, example=_EXAMPLE, allow_seconds=True)
        if next_cron_time(text, 0, UTC) is None:
            raise ValueError(f'No date fits; write five cron fields, such as "{_EXAMPLE}"')
        return text

    def after(self, moment: int, zone: tzinfo) -> int | None:
        return next_cron_time(self.expr, moment, ZoneInfo(self.tz) if self.tz else zone)

    def __str__(self) -> str:
        return f"{self.expr} ({self.tz})" if self.tz else self.expr


Schedule = Annotated[At | Every | Cron, Field(discriminator="kind")]


def next_due(schedule: Schedule, after: int, zone: tzinfo) -> int | None:
    """Return the first due time after `after`. A one-off's is returned even if it has passed."""
    if isinstance(schedule, At):
        return schedule.moment(zone)
    return schedule.after(after) if isinstance(schedule, Every) else schedule.after(after, zone)


def show_moment(moment: int, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(moment / SECOND, zone):%a %Y-%m-%d %H:%M %Z}"
