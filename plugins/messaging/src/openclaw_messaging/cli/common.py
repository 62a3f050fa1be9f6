"""What the commands share."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, ParamSpec

import click

from openclaw_commons.console import echo

P = ParamSpec("P")

account_option = click.option("--account", help="The account, if the channel has several.")


def awaited(command: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    @wraps(command)
    def run(*arguments: P.args, **options: P.kwargs) -> None:
        asyncio.run(command(*arguments, **options))

    return run


async def call(method: str, **params: Any) -> Any:
    from openclaw_client.api import connect

    async with connect() as client:
        return await client.call(method, {k: v for k, v in params.items() if v is not None})


def say(line: str) -> None:
    """Names and errors come from strangers, and must not begin a line of their own."""
    echo(line.replace("\n", " "))


def place(channel: str, account_id: str) -> str:
    return channel if account_id == "default" else f"{channel}/{account_id}"
