"""A reply sent in blocks as it is written."""

from collections.abc import Callable, Iterable

from openclaw import Host
from openclaw_messaging.accounts import ChannelAccount
from openclaw_messaging.settings import BlockSize, Coalesce, MessagingSettings
from openclaw_messaging.text.blocks import BlockSplitter, StreamedBlock, as_markdown


def streams_blocks(host: Host, account: ChannelAccount) -> bool:
    if account.settings.block_streaming is not None:
        return account.settings.block_streaming
    default = host.config.get(MessagingSettings).agents.defaults.block_streaming_default
    return account.channel.streams_blocks and default in (True, "on")


class BlockStream:
    """Cuts a run's text into blocks, and coalesces them into messages.

    `send` gets each message's number, its Markdown, and the source text of its blocks.
    """

    def __init__(
        self, host: Host, account: ChannelAccount, send: Callable[[int, str, list[str]], None]
    ) -> None:
        self._clock, self._send = host.clock, send
        defaults = host.config.get(MessagingSettings).agents.defaults
        size = defaults.block_streaming_chunk or BlockSize()
        high = min(size.max_chars, account.limit)
        own = account.settings.block_streaming_coalesce
        self._coalesce = own or defaults.block_streaming_coalesce or Coalesce()
        max_chars = self._coalesce.max_chars or self._coalesce.min_chars + high
        self._max_chars = min(max_chars, account.limit)
        self._splitter = BlockSplitter(size.min_chars, high, size.break_preference)
        self._waits_for_the_end = defaults.block_streaming_break == "message_end"
        self._unreleased: list[StreamedBlock] = []
        self._held: list[list[StreamedBlock]] = [[]]
        """What waits to be coalesced, message by message."""
        self._cancel_idle: Callable[[], None] = lambda: None
        self._count = 0
        self._has_sent_of_message = False
        self._is_over = False

    def feed(self, text: str) -> None:
        blocks = self._splitter.feed(text)
        self._unreleased.extend(blocks) if self._waits_for_the_end else self._hold(blocks)

    def end_message(self) -> None:
        self._hold([*self._unreleased, self._splitter.finish()])
        self._held.append([])
        self._unreleased, self._has_sent_of_message = [], False

    def drop_message(self) -> None:
        self._splitter.finish()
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

    def _hold(self, blocks: Iterable[StreamedBlock]) -> None:
        for block in blocks:
            if self._is_over or not block.source.strip():
                continue
            if self._held_chars() + len(block.source) > self._max_chars:
                self._flush()
            self._held[-1].append(block)
            self._cancel_idle()
            seconds = self._coalesce.idle_ms / 1000
            self._cancel_idle = self._clock.call_later(seconds, self._on_idle)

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
        sources = [block.source for each in messages for block in each]
        self._send(self._count, "\n\n".join(map(as_markdown, messages)), sources)
