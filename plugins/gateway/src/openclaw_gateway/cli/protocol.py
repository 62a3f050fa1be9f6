"""`claw protocol`."""

import asyncio
import json
from typing import Any

import click

from openclaw_commons.console import loaded_host
from openclaw_gateway.codegen.schema import json_schema
from openclaw_gateway.codegen.swift import swift_source


@click.group()
def protocol() -> None:
    """Print the protocol's types, with the methods and events of every enabled plugin."""


@protocol.command()
def schema() -> None:
    """Print JSON Schema."""
    click.echo(json.dumps(asyncio.run(_schema()), indent=2))


@protocol.command()
def swift() -> None:
    """Print Swift Codable types."""
    click.echo(swift_source(asyncio.run(_schema())), nl=False)


async def _schema() -> dict[str, Any]:
    async with loaded_host() as host:
        return json_schema(host)
