"""`claw auth`."""

from __future__ import annotations

import re

import click

from openclaw import ClawError, did_you_mean, lazy_imports
from openclaw_commons.console import agent_option, echo, echo_json, echo_table, json_option
from openclaw_models.cli.context import open_context, read_secret
from openclaw_models.profiles import AuthProfile
from openclaw_models.status import credential_statuses
from openclaw_models.subscriptions import require_usable

with lazy_imports():
    from openclaw_models.cli.login import sign_in  # It imports aiohttp.

DAY_MS = 86_400_000


def _checked_name(context: click.Context, option: click.Parameter, name: str) -> str:
    if name in ("config", "env", "none"):
        raise click.BadParameter(f"{name!r} is reserved; choose another")
    if not re.fullmatch(r"\w[\w.@+-]{0,127}", name):
        raise click.BadParameter("use letters, digits and . _ @ + -, such as `work`")
    return name


name_option = click.option(
    "--name",
    default="default",
    callback=_checked_name,
    help="Tells several credentials of one provider apart.",
)


@click.group()
def auth() -> None:
    """Manage an agent's keys, tokens and sign-ins. A running gateway needs no restart."""


@auth.command("list")
@agent_option
@json_option
def list_credentials(agent: str | None, as_json: bool) -> None:
    """Show each credential and how it stands, but never its secret."""
    with open_context(agent) as cli:
        if problem := cli.credentials.store.problem:
            raise ClawError(problem)
        found = list(credential_statuses(cli.host, cli.credentials, cli.servers))
    if as_json:
        credentials = [each.to_json() for each in found]
        echo_json({"agentId": cli.home.id, "credentials": credentials})
    elif found:
        rows = [(each.id, each.type, each.state, each.detail) for each in found]
        echo_table([("ID", "TYPE", "STATE", ""), *rows])
        for fix in dict.fromkeys(each.fix for each in found if each.state == "unusable"):
            echo(fix)
    else:
        echo(f"Agent {cli.home.id} has no credentials. Add one with `claw auth add PROVIDER`.")


@auth.command()
@click.argument("provider")
@click.option("--token", "is_token", is_flag=True, help="It is a bearer token, not an API key.")
@click.option(
    "--expires-in",
    type=click.IntRange(1, 36_500),
    metavar="DAYS",
    help="When the token stops working.",
)
@name_option
@agent_option
def add(
    provider: str, is_token: bool, expires_in: int | None, name: str, agent: str | None
) -> None:
    """Store a key or token, from a hidden prompt or from stdin."""
    if expires_in and not is_token:
        raise click.UsageError("--expires-in goes with --token")
    with open_context(agent) as cli:
        server = cli.server(provider)
        secret = read_secret(f"{server.label} {'token' if is_token else 'API key'}")
        now = cli.host.clock.now_ms()
        kind = "token" if is_token else "api_key"
        expiry = now + expires_in * DAY_MS if expires_in else None
        profile = AuthProfile.for_server(server, now, type=kind, secret=secret, expires_at=expiry)
        require_usable(server, profile.type, secret)
        cli.store(f"{server.id}:{name}", profile, server)


@auth.command()
@click.argument("provider")
@name_option
@agent_option
def login(provider: str, name: str, agent: str | None) -> None:
    """Sign in through the browser, with OAuth."""
    with open_context(agent) as cli:
        server = cli.server(provider)
        if server.entry.oauth is None:
            raise ClawError(
                f"models.providers.{server.id}.oauth is not set: it needs authorizeUrl, tokenUrl "
                f"and clientId. To use an API key, run `claw auth add {server.id}`."
            )
        profile = cli.run(sign_in(cli.host, server, server.entry.oauth))
        cli.store(f"{server.id}:{name}", profile, server)


@auth.command()
@click.argument("profile")
@agent_option
def remove(profile: str, agent: str | None) -> None:
    """Delete a stored credential, such as openai:default."""
    name = profile if ":" in profile else f"{profile}:default"
    with open_context(agent) as cli:
        if not cli.set_profile(name, None):
            stored = cli.credentials.store.profiles
            hint = did_you_mean(name, stored) or " `claw auth list` shows where each is from."
            raise ClawError(f"agent {cli.home.id} has no stored {name!r}.{hint}")
    echo(f"Removed {name} from agent {cli.home.id}. It is not revoked with the provider.")
