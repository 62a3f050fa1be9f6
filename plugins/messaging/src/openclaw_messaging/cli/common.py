"""What the commands share."""

from __future__ import annotations

import asyncio
from typing import Any

import click

from openclaw import lazy_imports
from openclaw_commons.console import echo

with lazy_imports():
    from openclaw_client.api import connect

account_option = click.option("--account", help="The account, if the channel has several.")


def call(method: str, **params: Any) -> Any:
    """Call one method of the running gateway."""

    async def run() -> Any:
        async with connect() as client:
            return await client.call(method, {k: v for k, v in params.items() if v is not None})

    return asyncio.run(run())


def echo_line(line: str) -> None:
    """Names and errors come from strangers, and must not begin a line of their own."""
    echo(line.replace("\n", " "))


def account_name(channel: str, account_id: str) -> str:
    return channel if account_id == "default" else f"{channel}/{account_id}"
