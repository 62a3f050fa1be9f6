"""What a chat sees during a run: the typing indicator, and a preview or blocks."""

from __future__ import annotations

import asyncio
import logging
from dataclasses import replace

from openclaw import (
    Address,
    DraftDropped,
    Host,
    MessageEnded,
    Progress,
    RunStep,
    TextDelta,
    Transport,
)
from openclaw_messaging.accounts import ChannelAccount
from openclaw_messaging.connection import retry_after, safe_error
from openclaw_messaging.outbound.block_stream import BlockStream
from openclaw_messaging.outbound.message import QuoteRule, render_posts
from openclaw_messaging.outbound.outbox import ChannelOutbox
from openclaw_messaging.stores.replies import ReplyStore
from openclaw_messaging.supervisor import ConnectionSupervisor

log = logging.getLogger(__name__)

TYPING_SECONDS = 4
PREVIEW_SECONDS = 1.0
CALL_SECONDS = 30


class ReplyProgress:
    """Keeps the typing indicator on for one run, and feeds its text to a stream."""

    def __init__(
        self,
        host: Host,
        supervisor: ConnectionSupervisor,
        to: Address,
        quote: QuoteRule,
        stream: BlockStream | ReplyPreview | None,
    ) -> None:
        self.is_muted = False
        """The rest of the text is left to the final reply."""
        self.quote, self._stream = quote, stream
        self._awaits_approval = False
        self._typing = host.tasks.spawn("typing", self._show_typing(host, supervisor, to))

    def on_step(self, step: RunStep) -> None:
        if isinstance(step, Progress) and step.stream == "approval":
            self._awaits_approval = step.data.get("phase") == "requested"
        elif isinstance(step, Progress) and step.stream == "quote":
            self.quote.requested = step.data["messageId"]
        elif self._stream and not self.is_muted:
            if isinstance(step, TextDelta):
                self._stream.feed(step.text)
            elif isinstance(step, MessageEnded):
                self._stream.end_message()
            elif isinstance(step, DraftDropped):
                self._stream.drop_message()

    def cancel(self) -> None:
        self._typing.cancel()
        if self._stream:
            self._stream.cancel()

    async def close(self) -> None:
        """Return once all that the chat has been shown is on its way to the disk."""
        if self._stream:
            await self._stream.close()
        self.cancel()

    async def _show_typing(self, host: Host, supervisor: ConnectionSupervisor, to: Address) -> None:
        while True:
            pause: float = TYPING_SECONDS
            if not self._awaits_approval and (found := supervisor.connected(to)):
                try:
                    async with host.clock.timeout(CALL_SECONDS):
                        await found[1].typing(to)
                except Exception as error:
                    pause = _pause_after(host, error, pause)
            await host.clock.sleep(pause)


class ReplyPreview:
    """One post that is edited as the reply grows. A quick reply never gets one."""

    def __init__(
        self,
        host: Host,
        store: ReplyStore,
        supervisor: ConnectionSupervisor,
        outbox: ChannelOutbox,
        run_id: str,
        to: Address,
        quote: QuoteRule,
    ) -> None:
        self._host, self._store, self._supervisor, self._outbox = host, store, supervisor, outbox
        self._run_id, self._to, self._quote = run_id, to, quote
        self._parts: list[str] = []
        self._finished_parts = 0
        self._changed, self._send_lock = asyncio.Event(), asyncio.Lock()
        self._task: asyncio.Task[None] | None = None
        self._message_id: str | None = None
        self._shown = ""

    def feed(self, text: str) -> None:
        self._parts.append(text)
        self._changed.set()
        self._task = self._task or self._host.tasks.spawn("preview", self._keep_updated())

    def end_message(self) -> None:
        self._parts.append("\n\n")
        self._finished_parts = len(self._parts)

    def drop_message(self) -> None:
        del self._parts[self._finished_parts :]

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def close(self) -> None:
        async with self._send_lock:
            self.cancel()

    async def _keep_updated(self) -> None:
        clock, pause = self._host.clock, PREVIEW_SECONDS
        while await self._changed.wait():
            await clock.sleep(pause)
            pause = PREVIEW_SECONDS
            found = self._supervisor.connected(self._to)
            if found is None or self._outbox.is_busy(self._to):  # It must not overtake the outbox.
                continue
            connection, transport = found
            if type(transport).edit is Transport.edit:
                return
            self._changed.clear()
            try:
                async with self._send_lock, connection.sending(), clock.timeout(CALL_SECONDS):
                    await self._update(connection.account, transport)
            except Exception as error:
                pause = _pause_after(self._host, error, 5 * PREVIEW_SECONDS)

    async def _update(self, account: ChannelAccount, transport: Transport) -> None:
        # Read first: a message that is queued while the preview is on the wire may land below it.
        last_seq = 0 if self._message_id else await self._store.last_outbox_seq()
        source = self._host.secrets.redact("".join(self._parts))[: account.limit * 2]
        texts = await asyncio.to_thread(render_posts, account, source, 1)
        if not texts or texts[0].markup == self._shown:
            return
        post = texts[0].post(self._to, f"draft:{self._run_id}")
        if self._message_id:
            await transport.edit(self._message_id, post)
        else:
            state = await self._store.state(self._run_id, self._to)
            quoted = self._quote.in_preview = self._quote.target(state.question_id)
            self._message_id = await transport.send(replace(post, reply_to_id=quoted))
            await self._store.save_draft(self._run_id, self._message_id, last_seq)
        self._shown = post.text


def _pause_after(host: Host, error: Exception, usual: float) -> float:
    log.debug("a sign of progress was not shown: %s", safe_error(host, error))
    return max(usual, retry_after(error))
