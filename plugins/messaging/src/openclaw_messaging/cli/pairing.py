"""`claw pairing`."""

import sys
from typing import Any

import click

from openclaw import ClawError
from openclaw_commons.console import echo_json, json_option
from openclaw_messaging.cli.common import account_name, account_option, call, echo_line


@click.group()
def pairing() -> None:
    """Let people in who wrote to a bot and got a code. The gateway must be running."""


@pairing.command("list")
@click.argument("channel", required=False)
@json_option
def list_pairings(channel: str | None, as_json: bool) -> None:
    """Show who waits, and who is paired."""
    rows = call("channels.pairing.list", channel=channel)["pairings"]
    if as_json:
        echo_json(rows)
        return
    for row in rows:
        echo_line(f"{row.get('code') or ('owner' if row['isOwner'] else 'guest'):<8}  {_who(row)}")
    if not rows:
        echo_line("Nobody waits, and nobody is paired.")


@pairing.command()
@click.argument("words", nargs=-1, required=True, metavar="[CHANNEL] CODE")
@click.option("--owner/--guest", default=None, help="An owner gets your memory, files and tools.")
@json_option
def approve(words: tuple[str, ...], owner: bool | None, as_json: bool) -> None:
    """Let a sender in. With neither flag it asks, or makes a guest where nobody can answer."""
    if len(words) > 2:
        raise ClawError("give a code, or a channel and a code")
    if owner is None and sys.stdin.isatty() and not as_json:
        owner = click.confirm("Is this an owner, who gets your memory, files and tools?")
    channel = words[0] if len(words) == 2 else None
    row = call("channels.pairing.approve", channel=channel, code=words[-1], owner=bool(owner))
    if as_json:
        echo_json(row)
        return
    echo_line(f"{_who(row)} is now {'an owner' if owner else 'a guest'}.")


@pairing.command()
@click.argument("channel")
@click.argument("sender")
@account_option
def revoke(channel: str, sender: str, account: str | None) -> None:
    """Undo a pairing, or turn a request down."""
    call("channels.pairing.revoke", channel=channel, senderId=sender, accountId=account)
    echo_line(f"{sender} is no longer paired.")


def _who(row: dict[str, Any]) -> str:
    name = f" ({row['name']})" if row["name"] else ""
    return f"{account_name(row['channel'], row['accountId'])} {row['senderId']}{name}"
