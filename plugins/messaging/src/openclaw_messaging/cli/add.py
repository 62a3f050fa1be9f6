"""`claw channels add`."""

import asyncio
import re
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from pydantic import ValidationError

from openclaw import Channel, ChannelMessage, ClawError, Host, explain_invalid
from openclaw_messaging.accounts import (
    PACKAGED,
    ChannelAccount,
    configured_accounts,
    find_channel,
    section_of,
)
from openclaw_messaging.channel_settings import DEFAULT_ACCOUNT, ChannelSettings
from openclaw_messaging.cli.common import echo_line
from openclaw_messaging.connection import AccountConnection

TRIAL_SECONDS = 45


@click.command()
@click.argument("channel", required=False)
@click.option("--account", default=DEFAULT_ACCOUNT, help="A name for a second account.")
@click.option("--owner", "owners", multiple=True, metavar="ID", help="Your own id there.")
@click.option("--no-check", is_flag=True, help="Save the credentials without trying them.")
def add(channel: str | None, account: str, owners: tuple[str, ...], no_check: bool) -> None:
    """Set up a channel. It asks for the credentials; a script pipes them in, one a line.

    Answer with ${NAME} to have the config read one from the environment.
    """
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", account):
        raise ClawError("an account's name has small letters, digits, _ and -, such as `work`")
    # Questions are asked between the loop's runs, so that Ctrl-C ends them at once.
    with asyncio.Runner() as runner:
        host = Host()
        try:
            runner.run(host.load())
            found = find_channel(host, channel or _choose(host))
            click.echo(found.guide, nl=bool(found.guide))
            typed = {key: _ask(words) for key, words in found.credentials.items()}
            if typed and not no_check:
                runner.run(_check_credentials(host, _trial_account(host, found, account, typed)))
            _save(host, found, account, typed, owners)
        finally:
            runner.run(host.stop())
    echo_line(
        f"Saved in {host.paths.config}. A running gateway takes it up at once; else `claw up`."
    )
    if not typed:
        flag = "" if account == DEFAULT_ACCOUNT else f" --account {account}"
        echo_line(f"Then link it: claw channels login {found.name}{flag}")
    elif not owners:
        echo_line("Then write to the bot, and approve its code: claw pairing approve CODE --owner")


def _choose(host: Host) -> str:
    if not (names := sorted(host.registry.channels)):
        how = "`claw channels add NAME` says how to get one"
        raise ClawError(f"no channel is installed; {how} of {', '.join(PACKAGED)}")
    if len(names) > 1 and not sys.stdin.isatty():
        raise ClawError(f"say which channel: {', '.join(names)}")
    return names[0] if len(names) == 1 else str(click.prompt("Channel", type=click.Choice(names)))


def _ask(words: str) -> str:
    answer = click.prompt(words, hide_input=True) if sys.stdin.isatty() else sys.stdin.readline()
    if not (value := str(answer).lstrip("\ufeff").strip()):
        raise ClawError(f"nothing was given for: {words}")
    return value


def _trial_account(host: Host, channel: Channel, id: str, typed: dict[str, str]) -> ChannelAccount:
    def resolved(value: str) -> str:
        found = re.fullmatch(r"\$\{(\w+)\}", value)
        if found and not (value := host.env.get(found[1], "")):
            raise ClawError(f"{found[1]} is not set here; set it, or use --no-check")
        host.secrets.add(value)
        return value

    try:
        given = channel.settings.model_validate({k: resolved(v) for k, v in typed.items()})
    except ValidationError as error:
        raise ClawError(f"{explain_invalid(error)}. Nothing was saved") from None
    assert isinstance(given, ChannelSettings)
    changes = {name: getattr(given, name) for name in given.model_fields_set}
    settings = (section_of(host, channel) or given).for_account(id).model_copy(update=changes)
    return ChannelAccount(channel, id, settings)


async def _check_credentials(host: Host, account: ChannelAccount) -> None:
    for other in configured_accounts(host):
        if other.channel is account.channel and other.credentials == account.credentials:
            if other.id != account.id:
                raise ClawError(f"{other.name} has these credentials already")
            return  # A second connection would take the messages of a running gateway's.
    changed = asyncio.Event()

    async def never_acknowledge(account: ChannelAccount, message: ChannelMessage) -> None:
        """A message proves the credentials. It is never acknowledged, so it comes again."""
        connection.alive()
        await asyncio.Event().wait()

    connection = AccountConnection(host, account, never_acknowledge, changed.set)
    echo_line("Connecting...")
    with TemporaryDirectory() as folder:
        connection.folder = Path(folder)
        connection.start(is_trial=True)
        with suppress(TimeoutError):
            async with asyncio.timeout(TRIAL_SECONDS):
                while connection.state == "starting":
                    changed.clear()
                    await changed.wait()
        state, detail = connection.state, connection.detail or "it did not answer in time"
        await connection.stop()
    if state not in ("connected", "needs-login"):
        raise ClawError(f"{account.name}: {detail}. Nothing was saved; --no-check skips this try")
    echo_line("It works.")


def _save(
    host: Host, channel: Channel, id: str, typed: dict[str, str], owners: tuple[str, ...]
) -> None:
    section, key = section_of(host, channel), f"channels.{channel.name}"
    changes: dict[str, object] = {}
    if id != DEFAULT_ACCOUNT or (section and section.accounts):
        if section and not section.accounts and not channel.credentials:
            changes[f"{key}.accounts.{DEFAULT_ACCOUNT}.enabled"] = True  # Or it would be dropped.
        key += f".accounts.{id}"
    changes |= {f"{key}.{name}": value for name, value in {"enabled": True, **typed}.items()}
    if owners:
        allowed = host.config.value(f"{key}.allowFrom", resolved=False) or []
        changes[f"{key}.allowFrom"] = list(dict.fromkeys([*map(str, allowed), *owners]))
        if (listed := host.config.value("commands.ownerAllowFrom", resolved=False)) is not None:
            named = (f"{channel.name}:{each}" for each in owners)
            changes["commands.ownerAllowFrom"] = list(dict.fromkeys([*listed, *named]))
    for remark in host.config.set(changes):
        echo_line(f"Warning: {remark}")
