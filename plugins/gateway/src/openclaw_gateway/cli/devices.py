"""`claw devices`."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable
from typing import Any

import click

from openclaw import ClawError
from openclaw_client.api import DeviceDetails, DeviceList, GatewayClient, system, with_gateway
from openclaw_client.api import devices as wire
from openclaw_commons.console import echo_json, echo_table, inert, json_option
from openclaw_gateway.cli.display import duration, external_url, join_command

_SHORT_ID = 12
_AUTHORITY = r"([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?"

role_option = click.option(
    "--role", type=click.Choice(["operator", "node"]), help="Needed if the device has both."
)
user_option = click.option("--user", help="An account or `owner`, if the device serves several.")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def devices(context: click.Context, as_json: bool) -> None:
    """Pair devices, and withdraw their access. The start of an id is enough."""
    if context.invoked_subcommand is None:
        context.invoke(list_, as_json=as_json)


@devices.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show the devices that wait for approval, and those that are paired."""
    known, own = with_gateway(_known_and_own)
    if as_json:
        echo_json(known.to_json())
        return
    now = time.time() * 1000
    columns = ("DEVICE", "NAME", "PLATFORM", "FROM", "USER", "ROLES", "SCOPES")
    if known.pending:
        rows = [
            (each.request_id, *_cells(each, own, [each.user_id], each.roles, each.scopes))
            for each in known.pending
        ]
        click.echo("Waiting (`claw devices approve REQUEST` lets one in):")
        echo_table([("REQUEST", *columns), *rows], indent="  ")
        click.echo()
    rows = [
        (
            *_cells(each, own, (token.user_id for token in each.tokens), each.roles, each.scopes),
            f"{duration(now - each.approved_at_ms)} ago",
        )
        for each in known.paired
    ]
    click.echo("Paired:")
    echo_table([(*columns, "APPROVED"), *rows], indent="  ")


@devices.command()
@click.option("--host", metavar="NAME[:PORT]", help="The gateway's address, as the node knows it.")
@click.option("--url", help="Or that of a proxy or a tunnel, such as wss://claw.example.com.")
@json_option
def invite(host: str | None, url: str | None, as_json: bool) -> None:
    """Print a command that joins one node as the owner's. It works once, for ten minutes."""
    if host and url:
        raise click.UsageError("give --host or --url, not both")
    if host and not re.fullmatch(_AUTHORITY, host):
        raise click.BadParameter("give one such as hub.local", param_hint="--host")
    if url and not re.fullmatch(rf"(http|ws)s?://{_AUTHORITY}(/[\w./-]*)?", url):
        raise click.BadParameter("give one such as wss://claw.example.com", param_hint="--url")

    async def work(client: GatewayClient) -> dict[str, Any]:
        where, pin = (url, None) if url else _direct((await client.status()).gateway, host)
        issued = await client.call("device.code.issue", {"role": "node"})
        code = wire.SignInCode.model_validate(issued)
        return {
            "command": join_command(where, pin, code.code),
            "url": where,
            "tlsFingerprint": pin,
            "code": code.code,
            "expiresAtMs": code.expires_at_ms,
        }

    invitation = with_gateway(work)
    if as_json:
        echo_json(invitation)
    else:
        click.echo(inert(invitation["command"]))


def _direct(gateway: system.GatewayState, host: str | None) -> tuple[str, str | None]:
    """Return the address and the fingerprint with which a node comes straight to the port."""
    if (url := external_url(gateway.urls)) is None:
        raise ClawError(
            "no other machine can reach the gateway. Start it with `claw up --bind lan`, "
            "or give the --url of your proxy or tunnel"
        )
    if host:
        scheme, port = url.partition(":")[0], url.rpartition(":")[2]
        url = f"{scheme}://{host}" if re.search(r":\d+$", host) else f"{scheme}://{host}:{port}"
    return url, gateway.tls_fingerprint


@devices.command()
@click.argument("request")
@json_option
def approve(request: str, as_json: bool) -> None:
    """Let a waiting device in, with the role and scopes that it asked for."""
    _change("device.pair.approve", lambda known: _request(known, request), "Approved", as_json)


@devices.command()
@click.argument("request")
@json_option
def reject(request: str, as_json: bool) -> None:
    """Turn a waiting device away."""
    _change("device.pair.reject", lambda known: _request(known, request), "Rejected", as_json)


@devices.command()
@click.argument("device")
@json_option
def remove(device: str, as_json: bool) -> None:
    """Forget a device, and close its connections."""
    _change("device.pair.remove", lambda known: _device(known, device), "Removed", as_json)


@devices.command()
@click.argument("device")
@role_option
@user_option
@click.option("--scope", "scopes", multiple=True, help="Narrow the token to these scopes.")
@json_option
def rotate(
    device: str, role: str | None, user: str | None, scopes: tuple[str, ...], as_json: bool
) -> None:
    """Replace a device's token. It gets the new one when it next brings the shared secret."""

    def params(known: DeviceList) -> dict[str, Any]:
        return _token(known, device, role, user) | ({"scopes": scopes} if scopes else {})

    _change("device.token.rotate", params, "Rotated the token of", as_json)


@devices.command()
@click.argument("device")
@role_option
@user_option
@json_option
def revoke(device: str, role: str | None, user: str | None, as_json: bool) -> None:
    """Take a role and its token from a device, and close those connections."""
    done = "Revoked the token of"
    _change("device.token.revoke", lambda known: _token(known, device, role, user), done, as_json)


async def _known_and_own(client: GatewayClient) -> tuple[DeviceList, str | None]:
    identity = client.options.identity
    return await client.devices(), identity.id if identity else None


def _change(
    method: str, params: Callable[[DeviceList], dict[str, Any]], done: str, as_json: bool
) -> None:
    async def work(client: GatewayClient) -> Any:
        return await client.call(method, params(await client.devices()))

    result = with_gateway(work)
    result.pop("token", None)  # This install's own, which its next command fetches.
    if as_json:
        echo_json(result)
    else:
        device_id = result.get("device", result)["deviceId"]
        click.echo(inert(f"{done} device {device_id[:_SHORT_ID]}."))


def _cells(
    device: DeviceDetails,
    own: str | None,
    users: Iterable[str | None],
    roles: Iterable[str],
    scopes: Iterable[str],
) -> tuple[str, ...]:
    name = "(this install)" if device.device_id == own else device.display_name or device.client_id
    return (
        device.device_id[:_SHORT_ID],
        name[:40],
        device.platform[:20],
        device.remote_ip or "local",
        ",".join(dict.fromkeys(user or "owner" for user in users)) or "-",
        ",".join(roles) or "revoked",
        ",".join(scope.removeprefix("operator.") for scope in scopes) or "-",
    )


def _request(known: DeviceList, start: str) -> dict[str, Any]:
    return {"requestId": _only("request", start, (each.request_id for each in known.pending))}


def _device(known: DeviceList, start: str) -> dict[str, Any]:
    return {"deviceId": _only("device", start, (each.device_id for each in known.paired))}


def _token(known: DeviceList, start: str, role: str | None, user: str | None) -> dict[str, Any]:
    params = _device(known, start)
    tokens = [
        token
        for device in known.paired
        for token in device.tokens
        if device.device_id == params["deviceId"]
        and role in (None, token.role)
        and user in (None, token.user_id or "owner")
    ]
    if not tokens:
        raise ClawError("that device has no such token. See `claw devices list`")
    if len(tokens) > 1:
        raise ClawError(f"this device has {len(tokens)} tokens; choose one with --role and --user")
    return params | {"role": tokens[0].role, "userId": tokens[0].user_id}


def _only(kind: str, start: str, ids: Iterable[str]) -> str:
    found = [each for each in ids if start.strip() and each.startswith(start.strip().lower())]
    if len(found) == 1:
        return found[0]
    count = f"{len(found)} {kind}s have" if found else f"no {kind} has"
    raise ClawError(f"{count} an id that starts with {start!r}. See `claw devices list`")
