"""`claw channels`."""

from __future__ import annotations

import asyncio
import sys
import time
from typing import Any

import click

from openclaw import ClawError, lazy_imports
from openclaw_commons.console import echo_json, json_option
from openclaw_commons.text import one_line
from openclaw_messaging.cli.add import add
from openclaw_messaging.cli.common import account_name, account_option, call, echo_line

with lazy_imports():
    import segno

    from openclaw_client.api import connect

LOGIN_SECONDS = 300


@click.group(commands=[add])
def channels() -> None:
    """Set up and watch chat apps."""


@channels.command()
@json_option
def status(as_json: bool) -> None:
    """Show each account as the running gateway sees it. Exits with 1 if one is not connected."""
    report = call("channels.status")
    rows = [row for accounts in report["channelAccounts"].values() for row in accounts]
    if as_json:
        echo_json(report)
    else:
        for row in rows:
            _show_status(row)
        if not rows:
            echo_line("No channel is set up. Add one with `claw channels add`.")
    if any(row["enabled"] and not row["connected"] for row in rows):
        raise click.exceptions.Exit(1)


def _show_status(row: dict[str, Any]) -> None:
    name = account_name(row["channel"], row["accountId"])
    echo_line(f"{name}: {row['state']}: {row['detail']}".removesuffix(": "))
    facts = {
        "last message in": row.get("lastInboundAt") and _when(row["lastInboundAt"]),
        "last message out": row.get("lastOutboundAt") and _when(row["lastOutboundAt"]),
        "last error": row.get("lastError") != row["detail"] and row.get("lastError"),
        "reconnections": row["reconnectAttempts"],
        "waiting to go": row["waiting"],
        "undelivered": row["undelivered"] and f"{row['undelivered']} (claw channels undelivered)",
    }
    verb = {"needs-login": "login", "failed": "restart"}.get(row["state"])
    if verb and row["configured"]:
        facts["to go on"] = f"claw channels {verb} {name.replace('/', ' --account ')}"
    for label, value in facts.items():
        if value:
            echo_line(f"  {label:<17} {value}")


@channels.command()
@click.argument("channel")
@account_option
@click.option("--phone", help="Link with a code for this number, rather than a QR code.")
def login(channel: str, account: str | None, phone: str | None) -> None:
    """Link an account such as WhatsApp. The gateway must be running, since it keeps the session."""
    asyncio.run(_login(channel, account, phone))


async def _login(channel: str, account: str | None, phone: str | None) -> None:
    params = {"channel": channel, "accountId": account, "phone": phone}
    shown, deadline = None, time.monotonic() + LOGIN_SECONDS
    async with connect() as client:
        now = await client.call("channels.login", params)
        while now["state"] != "connected":
            if now["state"] in ("failed", "disabled") or time.monotonic() > deadline:
                raise ClawError(f"{channel} was not linked: {now['detail'] or now['state']}")
            if phone:
                now.pop("qr", None)
            if now != shown:
                _show_login(shown := now)
            now = await client.call("channels.login", {**params, "wait": True})
    echo_line(f"{channel} is linked and connected.")


def _show_login(login: dict[str, Any]) -> None:
    if login.get("qr"):
        segno.make_qr(login["qr"], error="l").terminal(sys.stdout, compact=True)
    if login.get("code"):
        echo_line(f"Your code: {login['code']}")
    if login["detail"]:
        echo_line(login["detail"])


@channels.command()
@click.argument("channel")
@account_option
def logout(channel: str, account: str | None) -> None:
    """Unlink an account."""
    call("channels.logout", channel=channel, accountId=account)
    echo_line(f"{channel} is unlinked.")


@channels.command()
@click.argument("channel")
@account_option
def restart(channel: str, account: str | None) -> None:
    """Connect an account anew, as after mending something on the platform's side."""
    call("channels.restart", channel=channel, accountId=account)
    echo_line(f"{channel} is starting. `claw channels status` shows how that goes.")


@channels.command()
@click.option("--retry", type=int, metavar="ID", help="Put one back in the outbox.")
@click.option("--limit", type=click.IntRange(1, 1000), default=100, show_default=True)
@json_option
def undelivered(retry: int | None, limit: int, as_json: bool) -> None:
    """List the messages that failed or expired in the last 30 days."""
    if retry is not None:
        call("channels.retry", id=retry)
        echo_line(f"Message {retry} is back in the outbox.")
        return
    rows = call("channels.undelivered", limit=limit)["messages"]
    if as_json:
        echo_json(rows)
        return
    for row in rows:
        to = f"{account_name(row['to']['channel'], row['to']['accountId'])} {row['to']['to']}"
        echo_line(f"{row['id']}  {_when(row['at'])}  to {to}  {row['state']}: {row['error']}")
        echo_line(f"    {one_line(' '.join([row['text'], *row['files']]), 200)}")
    if not rows:
        echo_line("Nothing is undelivered.")


def _when(ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(ms / 1000))
