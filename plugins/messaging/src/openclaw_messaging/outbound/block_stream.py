"""A reply sent in blocks as it is written."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from openclaw import Address, Host, Run
from openclaw_messaging.accounts import Account
from openclaw_messaging.outbound.letters import Letter
from openclaw_messaging.outbound.quoting import Quote
from openclaw_messaging.settings import BlockSize, Coalesce, MessagingSettings
from openclaw_messaging.text.blocks import Block, Chunker, as_markdown

if TYPE_CHECKING:
    from openclaw_messaging.hub import Hub


def streams_blocks(host: Host, account: Account) -> bool:
    if account.settings.block_streaming is not None:
        return account.settings.block_streaming
    default = host.config.get(MessagingSettings).agents.defaults.block_streaming_default
    return account.channel.streams_blocks and default in (True, "on")


class BlockStream:
    def __init__(self, hub: Hub, account: Account, run: Run, to: Address, quote: Quote) -> None:
        self._hub, self._run, self._to, self._quote = hub, run, to, quote
        defaults = hub.host.config.get(MessagingSettings).agents.defaults
        size = defaults.block_streaming_chunk or BlockSize()
        high = min(size.max_chars, account.limit)
        own = account.settings.block_streaming_coalesce
        self._coalesce = own or defaults.block_streaming_coalesce or Coalesce()
        most = self._coalesce.max_chars or self._coalesce.min_chars + high
        self._most = min(most, account.limit)
        self._chunker = Chunker(size.min_chars, high, size.break_preference)
        self._waits_for_the_end = defaults.block_streaming_break == "message_end"
        self._unreleased: list[Block] = []
        self._held: list[list[Block]] = [[]]
        """What waits to be coalesced, message by message."""
        self._cancel_idle: Callable[[], None] = lambda: None
        self._count = 0
        self._has_sent_of_message = False
        self._is_over = False

    def feed(self, text: str) -> None:
        blocks = self._chunker.feed(text)
        self._unreleased.extend(blocks) if self._waits_for_the_end else self._hold(blocks)

    def end_message(self) -> None:
        self._hold([*self._unreleased, self._chunker.finish()])
        self._held.append([])
        self._unreleased, self._has_sent_of_message = [], False

    def drop_message(self) -> None:
        self._chunker.finish()
        self._unreleased, self._held[-1] = [], []
        if self._has_sent_of_message:  # Only the final reply can tell what a second try repeats.
            self.cancel()

    def cancel(self) -> None:
        self._is_over = True
        self._cancel_idle()

    async def close(self) -> None:
        self._held[-1] = []  # A message that did not end belongs to a run that was cut off.
        self._flush()
        self.cancel()

    def _hold(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            if self._is_over or not block.source.strip():
                continue
            if self._held_chars() + len(block.source) > self._most:
                self._flush()
            self._held[-1].append(block)
            self._cancel_idle()
            seconds = self._coalesce.idle_ms / 1000
            self._cancel_idle = self._hub.host.clock.call_later(seconds, self._on_idle)

    def _held_chars(self) -> int:
        return sum(len(block.source) for message in self._held for block in message)

    def _on_idle(self) -> None:
        if self._held_chars() >= self._coalesce.min_chars:
            self._flush()

    def _flush(self) -> None:
        messages = [each for each in self._held if each]
        if self._is_over or not messages:
            return
        self._has_sent_of_message = self._has_sent_of_message or bool(self._held[-1])
        self._held, self._count = [[]], self._count + 1
        run, outbox, now = self._run, self._hub.outbox, self._hub.host.clock.now()
        key = f"block:{self._count}:{run.id}"
        text = "\n\n".join(map(as_markdown, messages))
        letter = Letter(text=text, session_key=run.session_key, run_id=run.id)

        def keep(connection: sqlite3.Connection) -> None:
            quoting = letter.replace(reply_to_id=self._quote.use(connection))
            if outbox.insert(connection, key, self._to, quoting):
                rows = [(run.id, block.source, now) for each in messages for block in each]
                connection.executemany("INSERT INTO shown VALUES (?, 'block', ?, ?)", rows)

        self._hub.watch(outbox.write(self._to, keep))
