"""The `MESSAGING` service. Until a channel is configured it opens and imports nothing."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from openclaw import CONVERSATIONS, MESSAGING, ClawError, Host, Service, lazy_imports, resolve_lazy
from openclaw_approvals.api import APPROVALS
from openclaw_commons.database import StorageError

with lazy_imports():
    from openclaw import Address, Caller, ChannelStatus, Delivery, Messaging, Outcome, Run, Upload
    from openclaw_messaging.inbound.bindings import default_agent
    from openclaw_messaging.outbound.addressing import parse_address
    from openclaw_messaging.outbound.message import OutboxMessage
    from openclaw_messaging.runtime import MessagingRuntime
    from openclaw_messaging.text.blocks import without_silence


class MessagingService:
    """Implements the core's `Messaging` protocol, and starts the runtime when it is first used."""

    def __init__(self, host: Host) -> None:
        self.runtime: MessagingRuntime | None = None
        self._host = host
        self._lock = asyncio.Lock()
        self._stack: AsyncExitStack | None = AsyncExitStack()

    @property
    def is_needed(self) -> bool:
        return bool(self.runtime) or has_channels(self._host)

    async def open(self) -> MessagingRuntime:
        async with self._lock:
            if self._stack is None:  # Only this error makes the agent keep a reply for later.
                raise StorageError("messaging has stopped")
            if self.runtime is None:
                if not self._host.services.get(CONVERSATIONS):
                    raise ClawError("channels need the agent plugin, which is not running")
                await asyncio.to_thread(resolve_lazy, MessagingRuntime)
                runtime = MessagingRuntime(self._host)
                await self._stack.enter_async_context(runtime.running())
                self.runtime = runtime
            return self.runtime

    async def aclose(self) -> None:
        async with self._lock:
            stack, self._stack = self._stack, None
        if stack:
            await stack.aclose()

    async def on_outcome(self, run: Run, outcome: Outcome) -> Outcome | None:
        to = run.reply_to
        return await (await self.open()).replies.queue_reply(run, to, outcome) if to else None

    async def send(
        self,
        to: Address,
        text: str,
        *,
        key: str,
        files: Sequence[Upload] = (),
        run_id: str | None = None,
    ) -> Delivery:
        runtime = await self.open()
        runtime.supervisor.find(to.channel, to.account_id)
        message = OutboxMessage(text=without_silence(text), run_id=run_id)
        return await runtime.outbox.send(f"plugin:{key}", to, message, files)

    async def tell_owners(self, text: str, *, key: str, but: Address | None = None) -> None:
        if runtime := self.runtime:
            for to in await runtime.senders.owner_chats(default_agent(self._host)):
                if not but or to != but.replace(thread_id=None):
                    own_key = f"owners:{key}:{to.channel}:{to.account_id}:{to.to}"
                    await runtime.outbox.put(own_key, to, OutboxMessage(text=text))

    async def owner_chats(self, agent_id: str) -> list[Address]:
        return await (await self.open()).senders.owner_chats(agent_id) if self.is_needed else []

    async def keeps_rights(self, caller: Caller, chat: Address, agent_id: str) -> bool:
        return await (await self.open()).senders.keeps_rights(caller, chat, agent_id)

    async def address(
        self, to: str, channel: str | None, account_id: str | None, thread_id: str | None
    ) -> Address:
        accounts = (await self.open()).supervisor.accounts()
        return parse_address(accounts, to, channel, account_id, thread_id)[1]

    async def status(self) -> list[ChannelStatus]:
        if self.runtime is None:
            return []
        counts = await self.runtime.stores.outbox.counts()
        connections = self.runtime.supervisor.connections
        return [each.status(*counts.get(key, (0, 0))) for key, each in connections.items()]


def has_channels(host: Host) -> bool:
    sections = host.config.value("channels")
    return isinstance(sections, dict) and any(each is not None for each in sections.values())


def messaging_of(host: Host) -> MessagingService:
    service = host.services[MESSAGING]
    assert isinstance(service, MessagingService)
    return service


@asynccontextmanager
async def _open(host: Host) -> AsyncIterator[Messaging]:
    async with aclosing(MessagingService(host)) as service:
        # A gateway with no agent of its own has nothing to bind a channel to.
        if conversations := host.services.get(CONVERSATIONS):
            conversations.on_outcome(service.on_outcome)
            if service.is_needed:
                await service.open()
        yield service


SERVICE = Service(MESSAGING, _open, after=(CONVERSATIONS, APPROVALS))
