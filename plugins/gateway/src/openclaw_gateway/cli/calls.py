"""`claw status`, `claw dashboard` and `claw call`."""

from __future__ import annotations

import json
import re
import sys

import click

from openclaw import ClawError, did_you_mean
from openclaw_client.api import GatewayClient, NoGateway, Status, is_on_this_machine, with_gateway
from openclaw_client.api import devices as wire
from openclaw_commons.console import echo_json, inert, json_option
from openclaw_gateway.cli.display import duration, sign_in_link, summary


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the running gateway's address, model and troubles. Exits 1 if none runs."""

    async def work(client: GatewayClient) -> Status | dict[str, str | None]:
        if not client.options.jwt:
            return await client.status()
        who = client.hello.auth  # The gateway's state is its owner's business.
        return {"url": client.options.url, "userId": who.user_id, "orgId": who.org_id}

    try:
        report = with_gateway(work)
    except NoGateway:
        if as_json:
            echo_json({"running": False})
        raise
    if as_json:
        echo_json({"running": True, **(report if isinstance(report, dict) else report.to_json())})
    elif isinstance(report, dict):
        org = f" of {report['orgId']}" if report["orgId"] else ""
        click.echo(inert(f"Signed in to {report['url']} as {report['userId']}{org}."))
    else:
        gateway = report.gateway
        counts = f"sessions: {report.sessions.count}, other clients: {gateway.connections - 1}"
        click.echo(summary(report, ("Up", f"{duration(gateway.uptime_ms)}; {counts}")))


@click.command()
@click.option("--url", help="Where the browser reaches the gateway, such as https://box.example.")
def dashboard(url: str | None) -> None:
    """Print a link that signs one browser in as the owner. It works once, for ten minutes."""
    if url and not re.fullmatch(r"(http|ws)s?://[^/\s]+/?", url):
        raise click.BadParameter("give one such as https://box.example:18789", param_hint="--url")

    async def work(client: GatewayClient) -> str:
        if not client.options.url.startswith("ws"):
            raise ClawError("this host listens on no port, so no browser can reach it")
        base = url or client.options.url
        if base.startswith(("http:", "ws:")) and not is_on_this_machine(base):
            raise ClawError(f"a browser signs in to another machine only over https, unlike {base}")
        code = wire.SignInCode.model_validate(await client.call("device.code.issue"))
        if not code.has_page:
            raise ClawError(
                "this gateway serves no page; `claw plugins list` shows webchat's state"
            )
        return sign_in_link(base, code.code)

    click.echo(inert(with_gateway(work)))


@click.command()
@click.argument("method")
@click.option("--params", default="{}", metavar="JSON", help="An object, or - to read stdin.")
@click.option("--json", is_flag=True, expose_value=False, help="The output is JSON either way.")
def call(method: str, params: str) -> None:
    """Call a gateway method, and print its last response."""
    try:
        fields = json.loads(sys.stdin.buffer.read() if params == "-" else params)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"this is not JSON: {error}", param_hint="--params") from None
    if not isinstance(fields, dict):
        raise click.BadParameter('give an object, such as {"limit": 5}', param_hint="--params")

    async def work(client: GatewayClient) -> object:
        if method not in (offered := client.hello.features.methods) and not client.options.jwt:
            raise ClawError(f"unknown method: {method}.{did_you_mean(method, offered)}")
        return await client.call(method, fields)

    echo_json(with_gateway(work))
