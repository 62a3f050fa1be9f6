"""What a chat sees while a run goes: typing, and a preview or blocks."""

from __future__ import annotations

import asyncio
import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from openclaw import (
    Address,
    ChannelError,
    DraftDropped,
    MessageEnded,
    Progress,
    Run,
    RunStep,
    TextDelta,
    Transport,
    describe_error,
)
from openclaw_messaging.accounts import Account
from openclaw_messaging.outbound.block_stream import BlockStream, streams_blocks
from openclaw_messaging.outbound.courier import post_of
from openclaw_messaging.outbound.letters import cut
from openclaw_messaging.outbound.quoting import Quote

if TYPE_CHECKING:
    from openclaw_messaging.hub import Hub

log = logging.getLogger(__name__)

TYPING_SECONDS = 4
PREVIEW_SECONDS = 1.0
CALL_SECONDS = 30


class LiveReply:
    def __init__(self, hub: Hub, account: Account, run: Run, to: Address) -> None:
        self._hub, self._to = hub, to
        self._is_waiting = False
        self._text: BlockStream | Preview | None = None
        self._quote = Quote(run.id, account)
        streaming = account.settings.streaming
        if streams_blocks(hub.host, account):
            self._text = BlockStream(hub, account, run, to, self._quote)
        elif account.channel.previews if streaming is None else streaming in (True, "partial"):
            self._text = Preview(hub, run, to, self._quote)
        self._is_muted = False
        self._typing = hub.host.tasks.spawn("typing", self._type())

    @property
    def quoted_by_preview(self) -> str | None:
        return self._text.quoted if isinstance(self._text, Preview) else None

    def take(self, step: RunStep) -> None:
        if isinstance(step, Progress) and step.stream == "approval":
            self._is_waiting = step.data.get("phase") == "requested"
        elif isinstance(step, Progress) and step.stream == "quote":
            self._quote.asked = step.data["messageId"]
        elif self._text and not self._is_muted:
            if isinstance(step, TextDelta):
                self._text.feed(step.text)
            elif isinstance(step, MessageEnded):
                self._text.end_message()
            elif isinstance(step, DraftDropped):
                self._text.drop_message()

    def mute(self) -> None:
        self._is_muted = True

    def cancel(self) -> None:
        self._typing.cancel()
        if self._text:
            self._text.cancel()

    async def close(self) -> None:
        """Return once all that the chat has been shown is on its way to the disk."""
        if self._text:
            await self._text.close()
        self.cancel()

    async def _type(self) -> None:
        clock = self._hub.host.clock
        while True:
            pause: float = TYPING_SECONDS
            if not self._is_waiting and (found := self._hub.supervisor.connection(self._to)):
                try:
                    async with clock.timeout(CALL_SECONDS):
                        await found[1].typing(self._to)
                except Exception as error:
                    pause = _pause_after(self._hub, error, pause)
            await clock.sleep(pause)


class Preview:
    """One message that is edited as the reply grows. A quick reply never gets one."""

    def __init__(self, hub: Hub, run: Run, to: Address, quote: Quote) -> None:
        self.quoted: str | None = None
        self._hub, self._run, self._to, self._quote = hub, run, to, quote
        self._parts: list[str] = []
        self._settled = 0
        self._news = asyncio.Event()
        self._on_the_wire = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None
        self._message_id: str | None = None
        self._shown = ""

    def feed(self, text: str) -> None:
        self._parts.append(text)
        self._news.set()
        self._task = self._task or self._hub.host.tasks.spawn("preview", self._keep_up())

    def end_message(self) -> None:
        self._parts.append("\n\n")
        self._settled = len(self._parts)

    def drop_message(self) -> None:
        del self._parts[self._settled :]

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def close(self) -> None:
        async with self._on_the_wire:
            self.cancel()

    async def _keep_up(self) -> None:
        clock, pause = self._hub.host.clock, PREVIEW_SECONDS
        while await self._news.wait():
            await clock.sleep(pause)
            pause = PREVIEW_SECONDS
            found = self._hub.supervisor.connection(self._to)
            if found is None or self._hub.outbox.is_busy(self._to):  # It must not overtake.
                continue
            if type(found[1]).edit is Transport.edit:
                return
            self._news.clear()
            try:
                sending = self._hub.supervisor.sending(self._to)
                async with self._on_the_wire, sending, clock.timeout(CALL_SECONDS):
                    await self._show(*found)
            except Exception as error:
                pause = _pause_after(self._hub, error, 5 * PREVIEW_SECONDS)

    async def _show(self, account: Account, transport: Transport) -> None:
        database = self._hub.database
        # Read first: a letter that comes while the preview is on the wire may land below it.
        [(last_seq,)] = await database.query("SELECT coalesce(max(seq), 0) FROM outbox")
        source = self._hub.host.secrets.redact("".join(self._parts))[: account.limit * 2]
        pieces = await asyncio.to_thread(cut, account, source, 1)
        if not pieces or pieces[0].markup == self._shown:
            return
        post = post_of(pieces[0], self._to, f"draft:{self._run.id}")
        if self._message_id:
            await transport.edit(self._message_id, post)
        else:
            self.quoted = await database.read(self._quote.message_id)
            self._message_id = await transport.send(replace(post, reply_to_id=self.quoted))
            await database.execute(
                "INSERT OR REPLACE INTO drafts VALUES (?,?,?,?)",
                *(self._run.id, self._message_id, last_seq, self._hub.host.clock.now()),
            )
        self._shown = post.text


def _pause_after(hub: Hub, error: Exception, usual: float) -> float:
    log.debug(
        "a sign of progress was not shown: %s", hub.host.secrets.redact(describe_error(error))
    )
    return max(usual, error.retry_after or 0) if isinstance(error, ChannelError) else usual
