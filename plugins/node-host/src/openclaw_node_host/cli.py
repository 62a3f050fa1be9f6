"""`claw node`."""

from contextlib import ExitStack

import click

from openclaw import Host
from openclaw_gateway.api import serve
from openclaw_node_host.membership import Membership
from openclaw_node_host.terminal import NodeTerminal


@click.command()
@click.option("--gateway", metavar="URL", help="Such as wss://hub.example:18789.")
@click.option("--name", help="What people call it; this machine's name by default.")
@click.option("--description", help="What it is good for. New conversations are routed by this.")
@click.option(
    "--scope",
    type=click.Choice(["account", "enterprise"]),
    help="Who may use it: its own account (the default), or that account's organisation.",
)
@click.option("--tls-fingerprint", metavar="SHA256", help="Trust this certificate alone.")
@click.option("--code", help="The one-time code that `claw devices invite` prints.")
@click.option("--verbose", "-v", is_flag=True, help="Show the whole log.")
def node(verbose: bool, **choices: str | None) -> None:
    """Offer this machine's agent and devices to a gateway, until interrupted.

    `claw devices invite` on the gateway prints the whole command. To join as an account, leave out
    --code and put its token in OPENCLAW_ACCOUNT_TOKEN. The other options can also be set under
    `nodeHost` in the config.
    """
    membership = Membership(**choices)

    async def work(host: Host) -> None:
        with ExitStack() as cleanups:
            NodeTerminal(host).attach(cleanups)
            await membership.stay()

    serve(bind="socket", plugins={"node": membership}, work=work, verbose=verbose)
