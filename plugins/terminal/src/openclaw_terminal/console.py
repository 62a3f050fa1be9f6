"""What the commands share: the connection to the gateway, and safe output."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any, TypeVar

from openclaw import ClawError, RpcError
from openclaw_client.api import TOOL_EVENTS, GatewayClient, connect
from openclaw_commons.console import echo, echo_json, inert
from openclaw_commons.text import one_line

T = TypeVar("T")


def with_gateway(work: Callable[[GatewayClient], Awaitable[T]], *, tools: bool = False) -> T:
    async def run() -> T:
        async with connect(caps=[TOOL_EVENTS] if tools else [], reconnect=True) as client:
            return await work(client)

    try:
        return asyncio.run(run())
    except ClawError as error:
        hint = isinstance(error, RpcError) and error.details.get("remediationHint")
        raise ClawError(inert(f"{error}\n{hint}" if hint else str(error))) from None


def call(method: str, **params: object) -> Any:
    return with_gateway(lambda client: client.call(method, params))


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
