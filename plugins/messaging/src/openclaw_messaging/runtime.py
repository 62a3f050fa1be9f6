"""Builds, starts and stops all that runs once a channel is configured."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from openclaw import RUN_EVENTS, Host
from openclaw_approvals.api import APPROVAL_REQUESTED, APPROVAL_RESOLVED
from openclaw_messaging.inbound.pipeline import InboundPipeline
from openclaw_messaging.inbound.senders import SenderDirectory
from openclaw_messaging.outbound.approvals import ApprovalPrompter
from openclaw_messaging.outbound.outbox import ChannelOutbox
from openclaw_messaging.outbound.replies import ReplyDispatcher
from openclaw_messaging.stores import MessagingStores
from openclaw_messaging.supervisor import ConnectionSupervisor

SWEEP_SECONDS = 3600


class MessagingRuntime:
    """Builds, connects, starts and stops messaging's parts."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.stores = stores = MessagingStores(host)
        self.supervisor = ConnectionSupervisor(host, lambda *args: self._inbound.receive(*args))
        self.senders = SenderDirectory(host, stores.senders, self.supervisor)
        self.outbox = ChannelOutbox(host, stores.outbox, self.supervisor)
        self.replies = ReplyDispatcher(host, stores.replies, self.supervisor, self.outbox)
        self._inbound: InboundPipeline = InboundPipeline(
            host, stores, self.supervisor, self.senders, self.outbox
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        events, tasks = self._host.events, self._host.tasks
        async with self.stores, AsyncExitStack() as stack:
            stack.push_async_callback(self.supervisor.stop)
            stack.push_async_callback(self.outbox.stop)
            stack.push_async_callback(self.replies.stop)
            await self.replies.start()
            prompter = ApprovalPrompter(self._host, self.senders, self.outbox)
            stack.callback(events.subscribe(RUN_EVENTS, prompter.on_run_event))
            stack.callback(events.subscribe(RUN_EVENTS, self.replies.on_run_event))
            stack.callback(events.subscribe(APPROVAL_REQUESTED, prompter.on_requested))
            stack.callback(events.subscribe(APPROVAL_RESOLVED, prompter.on_resolved))
            stack.callback(tasks.supervise("outbox sweep", self._sweep).cancel)
            await self._inbound.pastes.load()
            await self.supervisor.apply_config()
            stack.callback(tasks.supervise("long pastes", self._inbound.flush_idle_pastes).cancel)
            await self.outbox.resume()
            yield

    async def _sweep(self) -> None:
        while True:
            await self.stores.delete_old()
            await self._host.clock.sleep(SWEEP_SECONDS)
