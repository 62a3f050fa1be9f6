"""Time zones, as people name them."""

from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator


def known_zone(name: str) -> str:
    try:
        return ZoneInfo(name.strip()).key
    except (KeyError, ValueError, OSError):
        raise ValueError("expected a time zone such as Europe/Berlin or Asia/Shanghai") from None


ZoneName = Annotated[str, AfterValidator(known_zone)]
