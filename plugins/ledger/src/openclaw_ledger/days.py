"""Days, as the user's calendar has them."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo


class Calendar:
    """Converts epoch seconds to the user's days. No zone means the machine's."""

    def __init__(self, zone: ZoneInfo | None) -> None:
        self.zone = zone

    def local(self, epoch: float) -> datetime:
        return datetime.fromtimestamp(epoch, self.zone).astimezone(self.zone)

    def day(self, epoch: float) -> date:
        return datetime.fromtimestamp(epoch, self.zone).date()

    def next_midnight(self, epoch: float) -> float:
        tomorrow = self.day(epoch) + timedelta(days=1)
        return datetime.combine(tomorrow, time(), self.zone).timestamp()


def utc_day_before(now: float, days: int) -> str:
    return (datetime.fromtimestamp(now, UTC).date() - timedelta(days=days)).isoformat()


def earliest_current_day(now: float) -> str:
    """Return a day before which none can still be under way, in any time zone."""
    return utc_day_before(now, 2)
