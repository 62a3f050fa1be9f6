"""`claw channels`."""

from __future__ import annotations

import sys
import time
from typing import Any

import click

from openclaw import ClawError
from openclaw_commons.console import echo_json, json_option
from openclaw_commons.text import one_line
from openclaw_messaging.cli.adding import add
from openclaw_messaging.cli.common import account_option, awaited, call, place, say

LOGIN_SECONDS = 300


@click.group(commands=[add])
def channels() -> None:
    """Set up and watch chat apps."""


@channels.command()
@json_option
@awaited
async def status(as_json: bool) -> None:
    """Show each account as the running gateway sees it. Exits with 1 if one is not connected."""
    report = await call("channels.status")
    rows = [row for accounts in report["channelAccounts"].values() for row in accounts]
    if as_json:
        echo_json(report)
    else:
        for row in rows:
            _show(row)
        if not rows:
            say("No channel is set up. Add one with `claw channels add`.")
    if any(row["enabled"] and not row["connected"] for row in rows):
        raise click.exceptions.Exit(1)


def _show(row: dict[str, Any]) -> None:
    name = place(row["channel"], row["accountId"])
    say(f"{name}: {row['state']}: {row['detail']}".removesuffix(": "))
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
            say(f"  {label:<17} {value}")


@channels.command()
@click.argument("channel")
@account_option
@click.option("--phone", help="Link with a code for this number, rather than a QR code.")
@awaited
async def login(channel: str, account: str | None, phone: str | None) -> None:
    """Link an account such as WhatsApp. The gateway must be running, since it keeps the session."""
    from openclaw_client.api import connect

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
                _invite(shown := now)
            now = await client.call("channels.login", {**params, "wait": True})
    say(f"{channel} is linked and connected.")


def _invite(login: dict[str, Any]) -> None:
    if login.get("qr"):
        import segno

        segno.make_qr(login["qr"], error="l").terminal(sys.stdout, compact=True)
    if login.get("code"):
        say(f"Your code: {login['code']}")
    if login["detail"]:
        say(login["detail"])


@channels.command()
@click.argument("channel")
@account_option
@awaited
async def logout(channel: str, account: str | None) -> None:
    """Unlink an account."""
    await call("channels.logout", channel=channel, accountId=account)
    say(f"{channel} is unlinked.")


@channels.command()
@click.argument("channel")
@account_option
@awaited
async def restart(channel: str, account: str | None) -> None:
    """Connect an account anew, as after mending something on the platform's side."""
    await call("channels.restart", channel=channel, accountId=account)
    say(f"{channel} is starting. `claw channels status` shows how that goes.")


@channels.command()
@click.option("--retry", type=int, metavar="ID", help="Put one back in the outbox.")
@click.option("--limit", type=click.IntRange(1, 1000), default=100, show_default=True)
@json_option
@awaited
async def undelivered(retry: int | None, limit: int, as_json: bool) -> None:
    """List the messages that failed or expired in the last 30 days."""
    if retry is not None:
        await call("channels.retry", id=retry)
        say(f"Message {retry} is back in the outbox.")
        return
    rows = (await call("channels.undelivered", limit=limit))["messages"]
    if as_json:
        echo_json(rows)
        return
    for row in rows:
        to = f"{place(row['to']['channel'], row['to']['accountId'])} {row['to']['to']}"
        say(f"{row['id']}  {_when(row['at'])}  to {to}  {row['state']}: {row['error']}")
        say(f"    {one_line(' '.join([row['text'], *row['files']]), 200)}")
    if not rows:
        say("Nothing is undelivered.")


def _when(ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(ms / 1000))
