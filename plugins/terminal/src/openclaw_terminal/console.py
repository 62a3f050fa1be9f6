"""What the commands share: a call to the gateway, and safe output."""

from datetime import datetime
from typing import Any

from openclaw_client.api import with_gateway
from openclaw_commons.console import echo, echo_json, inert
from openclaw_commons.text import one_line


def call(method: str, **params: object) -> Any:
    return with_gateway(lambda client: client.call(method, params), reconnect=True)


def echo_result(result: object, text: str, as_json: bool) -> None:
    if as_json:
        echo_json(result)
    else:
        echo(text)


def inert_line(text: str, limit: int) -> str:
    """Return untrusted text as one short line that cannot steer a terminal."""
    return one_line(inert(one_line(text, limit)), limit)  # Escapes make it longer.


def local_time(milliseconds: int) -> str:
    try:
        return f"{datetime.fromtimestamp(milliseconds / 1000):%Y-%m-%d %H:%M}"
    except (OverflowError, OSError, ValueError):  # It came from another machine's clock.
        return "at an unknown time"
