"""`claw accounts`."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import TypeVar

import click

from openclaw import ClawError, Config, Paths
from openclaw_accounts.names import is_digested, outside_name
from openclaw_accounts.records import FOR_GOOD, Account, Token
from openclaw_accounts.settings import AccountSettings
from openclaw_accounts.store import Book, open_book
from openclaw_commons.console import echo, echo_json, echo_table, json_option
from openclaw_gateway import api as gateway

T = TypeVar("T")

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_LONGEST_DAYS = 3650


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def accounts(context: click.Context, as_json: bool) -> None:
    """Give other people access to this gateway. A running one follows at once."""
    if context.invoked_subcommand is None:
        context.invoke(list_, as_json=as_json)


@accounts.command()
@click.argument("user")
@click.option("--org", help="Its members share their enterprise nodes.")
def add(user: str, org: str | None) -> None:
    """Make an account, or readmit an outside issuer's user who was removed."""
    if outsider := _outside_user(user):
        if org or not _with_book(lambda book: book.readmit(outsider)):
            raise ClawError(f"{outsider} needs no adding: the issuer's token says who that is")
        echo(f"{outsider} may sign in again, with a new token.")
        return
    _with_book(lambda book: book.add(user, org))
    name = user.strip().lower()
    echo(f"Added {name}. Next: claw accounts token {name}")


@accounts.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show the accounts and their tokens."""

    async def read(book: Book) -> tuple[list[Account], list[str]]:
        cutoffs = (await book.standing()).cutoffs
        return await book.accounts(), sorted(user for user in cutoffs if cutoffs[user] == FOR_GOOD)

    known, removed = _with_book(read)
    if as_json:
        echo_json({"accounts": [each.to_json() for each in known], "keptOut": removed})
        return
    rows = [
        (each.user_id, each.org_id or "-", *cells)
        for each in known
        for cells in [*map(_cells, each.tokens)] or [("-", "-", "-")]
    ]
    if rows:
        echo_table([("USER", "ORG", "TOKEN", "ISSUED", "EXPIRES"), *rows])
    else:
        echo("There are no accounts. Make one: claw accounts add USER --org ORG")
    if removed:
        echo(f"Kept out: {', '.join(removed)}")


@accounts.command()
@click.argument("user")
@click.option("--expires", default="30d", show_default=True, help="Such as 90m, 12h or 365d.")
def token(user: str, expires: str) -> None:
    """Print a new token, for OPENCLAW_ACCOUNT_TOKEN or the web page. It is not shown again."""
    span = re.fullmatch(r"([0-9]{1,9})([smhd])", expires.strip().lower())
    seconds = int(span[1]) * _SECONDS[span[2]] if span else 0
    if not 0 < seconds <= _LONGEST_DAYS * _SECONDS["d"]:
        message = f"give a span from 1s to {_LONGEST_DAYS}d, such as 12h"
        raise click.BadParameter(message, param_hint="--expires")
    if outsider := _outside_user(user):
        raise ClawError(f"{outsider} gets tokens from the issuer")
    echo(_with_book(lambda book: book.issue(user, seconds)))


@accounts.command()
@click.argument("user")
@click.option("--token", "token_id", metavar="ID", help="Only this one, as `list` names it.")
def revoke(user: str, token_id: str | None) -> None:
    """Revoke a user's tokens, and close the connections of their clients and nodes."""
    if outsider := _outside_user(user):
        if token_id is not None:
            raise ClawError("an outside issuer's tokens can only be revoked all together")
        _revoke_and_notify(lambda book: book.cut_off(outsider))
        echo(f"Revoked the tokens that {outsider} has had so far.")
        return
    count = _revoke_and_notify(lambda book: book.revoke(user, token_id))
    echo(f"Revoked {count} token{'' if count == 1 else 's'} of {user}.")


@accounts.command()
@click.argument("user")
def remove(user: str) -> None:
    """End an account, with its tokens and connections. Its conversations stay on disk."""
    outsider = _outside_user(user)
    _revoke_and_notify(
        lambda book: book.cut_off(outsider, for_good=True) if outsider else book.remove(user)
    )
    echo(f"Removed {outsider or user}.")


def _outside_user(user: str) -> str | None:
    """Return the id of `ID@ISSUER`, which may also be given as `CLAIM@ISSUER`."""
    claim, at, issuer = user.strip().rpartition("@")
    if not at:
        return None
    if issuer not in Config.read(AccountSettings).get(AccountSettings).issuers:
        raise ClawError(
            f"an @ marks an outside issuer's user, and accounts.issuers has no {issuer!r}. "
            "This gateway's own accounts have names such as ann.lee"
        )
    return f"{claim}@{issuer}" if is_digested(claim) else outside_name(claim, issuer)


def _with_book(work: Callable[[Book], Awaitable[T]]) -> T:
    async def run() -> T:
        async with open_book(paths) as book:
            return await work(book)

    (paths := Paths()).create()
    return asyncio.run(run())


def _revoke_and_notify(work: Callable[[Book], Awaitable[T]]) -> T:
    """Do `work`, and tell the gateway, so that it closes connections that are already open."""

    async def notify() -> None:
        async with gateway.connect(own=True) as client:
            await client.call("accounts.reload")

    result = _with_book(work)
    try:
        asyncio.run(notify())
    except gateway.NoGateway:
        pass
    except ClawError as error:
        echo(f"The gateway could not be told, and will notice within 30 s: {error}", err=True)
    return result


def _cells(token: Token) -> tuple[str, str, str]:
    issued, expires = (
        f"{datetime.fromtimestamp(ms / 1000):%Y-%m-%d %H:%M}"
        for ms in (token.issued_at_ms, token.expires_at_ms)
    )
    is_over = token.expires_at_ms <= time.time() * 1000
    return token.id, issued, f"{expires} (expired)" if is_over else expires
