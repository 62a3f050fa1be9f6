"""One message and its reply, through any restart of the gateway."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from uuid import uuid4

from openclaw import ACTIVITIES, Activity, ClawError, Routing
from openclaw_commons.console import echo
from openclaw_gateway.api import (
    DISCONNECTED,
    REFRESHED,
    AgentAccepted,
    AgentFinal,
    Disconnected,
    EventStream,
    GatewayClient,
)
from openclaw_terminal import questions
from openclaw_terminal.destination import Destination

EXITS = ("/exit", "/quit")
PATIENCE_SECONDS = 120
ACCEPT_SECONDS = 10
"""A message is not accepted until it has been routed, which may take a model some seconds."""


async def see_through(
    client: GatewayClient, message: str, run_id: str, patience: float | None, **fields: Any
) -> AgentFinal:
    """The same id each time, so the message runs once whether or not it had been accepted."""
    while True:
        with client.events(REFRESHED) as comebacks:
            with suppress(Disconnected):
                return await client.agent(message, idempotency_key=run_id, **fields)
            try:
                await asyncio.wait_for(anext(comebacks), patience)
            except TimeoutError:
                raise Disconnected(
                    "the gateway has not come back. If it had accepted the message, "
                    "`claw sessions history` will show the reply once it runs again"
                ) from None


async def ask(
    client: GatewayClient, session: str, destination: Destination, message: str, **fields: Any
) -> tuple[AgentFinal, Routing | None]:
    """For a command that waits for the reply. Cancelling it stops the run."""
    run_id, accepted = str(uuid4()), asyncio.Event()
    routing: Routing | None = None

    def on_accepted(receipt: AgentAccepted) -> None:
        nonlocal routing
        routing = routing or receipt.routing
        accepted.set()

    fields |= {"session_key": session, "target_node_id": destination.node}
    fields["on_accepted"] = on_accepted
    turn = asyncio.create_task(see_through(client, message, run_id, PATIENCE_SECONDS, **fields))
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
    finally:
        turn.cancel()


@asynccontextmanager
async def explaining_waits(client: GatewayClient, session: str) -> AsyncIterator[None]:
    """Meanwhile, say on stderr what holds the session up."""
    names = ("agent", ACTIVITIES.name, questions.REQUESTED, DISCONNECTED, REFRESHED)
    with client.events(*names) as events:
        watcher = asyncio.create_task(_explain(client, session, events))
        try:
            yield
        finally:
            watcher.cancel()


async def _explain(client: GatewayClient, session: str, events: EventStream) -> None:
    told: set[str] = set()
    last_activity = ""
    with suppress(ClawError):  # The call that waits is told too, and reports it.
        while True:
            with suppress(Disconnected):
                waiting = await questions.waiting_in(client, session)
                for question in waiting:
                    if question.id not in told:
                        echo(question.in_words(), err=True)
                told = {question.id for question in waiting}
            while (frame := await anext(events)).event in (DISCONNECTED, "agent", ACTIVITIES.name):
                if frame.event == DISCONNECTED:
                    echo("The connection to the gateway was lost. Waiting for it.", err=True)
                elif frame.event == ACTIVITIES.name:
                    activity = Activity.model_validate(frame.payload)
                    if activity.state == "running" and activity.text != last_activity:
                        echo(last_activity := activity.text, err=True)
                elif frame.payload["stream"] == "approval":
                    news = questions.news_of(frame.payload["data"])
                    if news and frame.payload["sessionKey"] == session:
                        echo(news, err=True)
