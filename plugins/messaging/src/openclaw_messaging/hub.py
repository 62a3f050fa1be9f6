"""All that runs once a channel is configured."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from openclaw import RUN_EVENTS, ChannelStatus, Host
from openclaw_approvals.api import APPROVAL_REQUESTED, APPROVAL_RESOLVED
from openclaw_commons.database import Database
from openclaw_messaging import store
from openclaw_messaging.inbound.intake import Intake
from openclaw_messaging.inbound.pairing import Pairings
from openclaw_messaging.outbound.outbox import Outbox
from openclaw_messaging.outbound.prompts import Prompts
from openclaw_messaging.outbound.replies import Replies
from openclaw_messaging.supervisor import Supervisor

log = logging.getLogger(__name__)

SWEEP_SECONDS = 3600


class Hub:
    def __init__(self, host: Host, database: Database) -> None:
        self.host, self.database = host, database
        self.pairings = Pairings(database, host.clock)
        self.outbox = Outbox(self)
        self.replies = Replies(self)
        self.prompts = Prompts(self)
        self.intake = Intake(self)
        self.supervisor = Supervisor(host, self.intake.receive)

    def watch(self, write: asyncio.Future[Any]) -> None:
        """Log the failure of a write that nobody waits for."""

        def check(_: object) -> None:
            if not write.cancelled() and (error := write.exception()):
                log.error("%s", error)

        write.add_done_callback(check)

    async def status(self) -> list[ChannelStatus]:
        rows = await self.database.query(
            "SELECT channel, account, sum(state = 'waiting'), sum(state != 'waiting') FROM outbox"
            " WHERE state IN ('waiting', 'failed', 'expired') GROUP BY channel, account"
        )
        counts = {(row[0], row[1]): (row[2], row[3]) for row in rows}
        return [
            ChannelStatus(
                channel=key[0],
                account_id=key[1],
                state=each.state,
                detail=each.detail,
                enabled=each.account.settings.enabled,
                configured=not each.account.problem,
                running=each.state not in ("failed", "disabled"),
                connected=each.state == "connected",
                last_error=each.last_error,
                reconnect_attempts=each.attempts,
                last_inbound_at=each.last_inbound_at,
                last_outbound_at=each.last_outbound_at,
                waiting=counts.get(key, (0, 0))[0],
                undelivered=counts.get(key, (0, 0))[1],
            )
            for key, each in self.supervisor.connections.items()
        ]

    async def sweep(self) -> None:
        clock = self.host.clock
        while True:
            await self.database.write(lambda connection: store.sweep(connection, clock.now()))
            await clock.sleep(SWEEP_SECONDS)


@asynccontextmanager
async def open_hub(host: Host) -> AsyncIterator[Hub]:
    async with store.open_database(host.paths) as database, AsyncExitStack() as undo:
        hub = Hub(host, database)
        undo.push_async_callback(hub.supervisor.stop)
        undo.push_async_callback(hub.outbox.stop)
        undo.push_async_callback(hub.replies.stop)
        await hub.replies.start()
        await hub.prompts.start()
        undo.callback(host.events.subscribe(RUN_EVENTS, hub.replies.follow))
        undo.callback(host.events.subscribe(APPROVAL_REQUESTED, hub.prompts.requested))
        undo.callback(host.events.subscribe(APPROVAL_RESOLVED, hub.prompts.resolved))
        undo.callback(host.tasks.supervise("outbox sweep", hub.sweep).cancel)
        await hub.intake.start()
        await hub.supervisor.apply_config()
        undo.callback(host.tasks.supervise("long pastes", hub.intake.release_pastes).cancel)
        await hub.outbox.start()
        yield hub
