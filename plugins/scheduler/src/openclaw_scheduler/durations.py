"""Parses and formats lengths of time, such as `1h30m`."""

import re

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000

_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND}
_NAMES = "w|weeks?|d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?"
_PART = rf"(\d+(?:\.\d+)?) ?({_NAMES})(?![a-z]) ?"


def parse_duration(text: str) -> int:
    """Return the milliseconds in `90s`, `1h30m` or `2 days`, or raise `ValueError`."""
    plain = text.strip().lower()
    if len(plain) > 60 or not re.fullmatch(f"(?:{_PART})+", plain):
        raise ValueError("expected a length of time such as 90s, 20m, 1h30m or 2d")
    units = {"w": 7 * DAY, **_UNITS}
    return round(sum(float(count) * units[unit[0]] for count, unit in re.findall(_PART, plain)))


def show_duration(ms: int) -> str:
    parts = []
    for unit, size in _UNITS.items():
        count, ms = divmod(ms, size)
        parts.append(f"{count}{unit}" if count else "")
    return "".join(parts) or "0s"
