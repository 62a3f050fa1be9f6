"""The `MESSAGING` service. Until a channel is configured it opens and imports nothing."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from openclaw import (
    CONVERSATIONS,
    MESSAGING,
    Address,
    Caller,
    ClawError,
    Delivery,
    Host,
    Messaging,
    Outcome,
    Run,
    Service,
)
from openclaw_approvals.api import APPROVALS
from openclaw_commons.database import StorageError

if TYPE_CHECKING:
    from openclaw import ChannelStatus, Upload
    from openclaw_messaging.hub import Hub


class Gate:
    """Opens the hub when it is first needed."""

    def __init__(self, host: Host) -> None:
        self.hub: Hub | None = None
        self._host = host
        self._lock = asyncio.Lock()
        self._undo: AsyncExitStack | None = AsyncExitStack()

    async def open(self) -> Hub:
        async with self._lock:
            if self._undo is None:  # Of all errors, this one has the agent keep a reply.
                raise StorageError("messaging has stopped")
            if self.hub is None:
                if not self._host.services.get(CONVERSATIONS):
                    raise ClawError("channels need the agent plugin, which is not running")
                module = await asyncio.to_thread(import_module, "openclaw_messaging.hub")
                self.hub = await self._undo.enter_async_context(module.open_hub(self._host))
            return self.hub

    async def close(self) -> None:
        async with self._lock:
            undo, self._undo = self._undo, None
        if undo:
            await undo.aclose()

    async def apply_config(self) -> None:
        if self._host.services.get(CONVERSATIONS) and (self.hub or has_channels(self._host)):
            await (await self.open()).supervisor.apply_config()
            self._offer_tool()

    async def hand_over(self, run: Run, outcome: Outcome) -> Outcome | None:
        return await (await self.open()).replies.hand_over(run, outcome) if run.reply_to else None

    async def send(
        self,
        to: Address,
        text: str,
        *,
        key: str,
        files: Sequence[Upload] = (),
        run_id: str | None = None,
    ) -> Delivery:
        from openclaw_messaging.outbound.letters import Letter, without_silence

        hub = await self.open()
        hub.supervisor.find(to.channel, to.account_id)
        letter = Letter(text=without_silence(text), run_id=run_id)
        return await hub.outbox.send(f"plugin:{key}", to, letter, files)

    async def tell_owners(self, text: str, *, key: str, but: Address | None = None) -> None:
        from openclaw_messaging.inbound.bindings import default_agent
        from openclaw_messaging.outbound.letters import Letter

        if hub := self.hub:
            for to in await hub.prompts.owner_chats(default_agent(self._host)):
                if not but or to != but.replace(thread_id=None):
                    own_key = f"owners:{key}:{to.channel}:{to.account_id}:{to.to}"
                    await hub.outbox.put(own_key, to, Letter(text=text))

    async def owner_chats(self, agent_id: str) -> list[Address]:
        is_on = self.hub or has_channels(self._host)
        return await (await self.open()).prompts.owner_chats(agent_id) if is_on else []

    async def keeps_rights(self, caller: Caller, chat: Address, agent_id: str) -> bool:
        from openclaw_messaging.inbound.senders import keeps_rights

        return await keeps_rights(await self.open(), caller, chat, agent_id)

    async def address(
        self, to: str, channel: str | None, account_id: str | None, thread_id: str | None
    ) -> Address:
        from openclaw_messaging.outbound.addressing import resolve

        accounts = (await self.open()).supervisor.accounts()
        return resolve(accounts, to, channel, account_id, thread_id)[1]

    async def status(self) -> list[ChannelStatus]:
        return await self.hub.status() if self.hub else []

    def _offer_tool(self) -> None:
        from openclaw_messaging.tool import message

        registry = self._host.registry
        if message.name not in registry.tools:
            registry.tools.add(registry.services.owners[MESSAGING.name], [message])


def has_channels(host: Host) -> bool:
    sections = host.config.value("channels")
    return isinstance(sections, dict) and any(each is not None for each in sections.values())


def gate_of(host: Host) -> Gate:
    gate = host.services[MESSAGING]
    assert isinstance(gate, Gate)
    return gate


@asynccontextmanager
async def _open(host: Host) -> AsyncIterator[Messaging]:
    gate = Gate(host)
    try:
        # A gateway with no agent of its own has nothing to bind a channel to.
        if conversations := host.services.get(CONVERSATIONS):
            conversations.on_outcome(gate.hand_over)
            if has_channels(host):
                await gate.open()
        yield gate
    finally:
        await gate.close()


SERVICE = Service(MESSAGING, _open, after=(CONVERSATIONS, APPROVALS))
