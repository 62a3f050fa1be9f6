"""Sends one message and waits for its reply, through any restart of the gateway."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from uuid import uuid4

from openclaw import ACTIVITIES, Activity, ClawError, Routing
from openclaw_client.api import (
    DISCONNECTED,
    REFRESHED,
    AgentAccepted,
    AgentFinal,
    Disconnected,
    EventStream,
    GatewayClient,
)
from openclaw_commons.console import echo
from openclaw_commons.tasks import in_background
from openclaw_terminal import pending
from openclaw_terminal.destination import Destination

EXITS = ("/exit", "/quit")
RECONNECT_SECONDS = 120
ACCEPT_SECONDS = 10
"""A message is not accepted until it has been routed, which may take a model some seconds."""


async def run_to_end(
    client: GatewayClient, message: str, run_id: str, reconnect_seconds: float | None, **fields: Any
) -> AgentFinal:
    """Send a message and await its result. A resend has the same id, so it runs only once."""
    while True:
        with client.events(REFRESHED) as reconnects:
            with suppress(Disconnected):
                return await client.agent(message, idempotency_key=run_id, **fields)
            try:
                await asyncio.wait_for(anext(reconnects), reconnect_seconds)
            except TimeoutError:
                raise Disconnected(
                    "the gateway has not come back. If it had accepted the message, "
                    "`claw sessions history` will show the reply once it runs again"
                ) from None


async def ask(
    client: GatewayClient, session: str, destination: Destination, message: str, **fields: Any
) -> tuple[AgentFinal, Routing | None]:
    """Send a message and return the reply and its routing. Cancelling this stops the run."""
    run_id, accepted = str(uuid4()), asyncio.Event()
    routing: Routing | None = None

    def on_accepted(receipt: AgentAccepted) -> None:
        nonlocal routing
        routing = routing or receipt.routing
        accepted.set()

    fields |= {"session_key": session, "target_node_id": destination.node}
    fields["on_accepted"] = on_accepted
    async with in_background(
        run_to_end(client, message, run_id, RECONNECT_SECONDS, **fields)
    ) as turn:
        turn.add_done_callback(lambda _: accepted.set())
        try:
            await accepted.wait()
            await destination.announce(routing)
            return await asyncio.shield(turn), routing
        except asyncio.CancelledError:
            try:
                async with asyncio.timeout(ACCEPT_SECONDS):
                    await accepted.wait()  # An abort that overtook its message would stop nothing.
                    await client.chat_abort(session, run_id)
            except (ClawError, TimeoutError):
                echo("The gateway did not answer, so the run may go on.", err=True)
            raise


@asynccontextmanager
async def reporting_waits(client: GatewayClient, session: str) -> AsyncIterator[None]:
    """During the block, say on stderr what the session is waiting for."""
    names = ("agent", ACTIVITIES.name, pending.REQUESTED, DISCONNECTED, REFRESHED)
    with client.events(*names) as events:
        async with in_background(_report_waits(client, session, events)):
            yield


async def _report_waits(client: GatewayClient, session: str, events: EventStream) -> None:
    reported: set[str] = set()
    last_activity = ""
    with suppress(ClawError):  # The call that waits gets the error too, and reports it.
        while True:
            with suppress(Disconnected):
                waiting = await pending.waiting_in(client, session)
                for approval in waiting:
                    if approval.id not in reported:
                        echo(approval.describe(), err=True)
                reported = {approval.id for approval in waiting}
            while (frame := await anext(events)).event in (DISCONNECTED, "agent", ACTIVITIES.name):
                if frame.event == DISCONNECTED:
                    echo("The connection to the gateway was lost. Waiting for it.", err=True)
                elif frame.event == ACTIVITIES.name:
                    activity = Activity.model_validate(frame.payload)
                    if activity.state == "running" and activity.text != last_activity:
                        echo(last_activity := activity.text, err=True)
                elif frame.payload["stream"] == "approval":
                    text = pending.describe_remote_approval(frame.payload["data"])
                    if text and frame.payload["sessionKey"] == session:
                        echo(text, err=True)
