"""Receives updates by long polling."""

from typing import Any

from telegram import Bot

from openclaw import ChannelError, ChannelLink
from openclaw_channel_telegram.albums import ALBUM_SECONDS, MAX_PARTS, Deliver, RawUpdate, album_of

UPDATE_KINDS = ("message", "callback_query")
POLL_SECONDS = 30
GRACE_SECONDS = 15


class UpdatePoller:
    """Polls for updates, and confirms each only after it has been delivered."""

    def __init__(self, link: ChannelLink, bot: Bot, deliver: Deliver) -> None:
        self._link, self._bot, self._deliver = link, bot, deliver
        self._offset: int | None = None
        self._delivered: set[int] = set()
        """Later parts of an album, which were delivered with its first."""

    async def run(self) -> None:
        await self._bot.delete_webhook()
        batch = await self._poll(0)  # At once, so that "connected" means that polls work.
        while True:
            if batch and self._starts_album(batch[0]):
                batch = await self._deliver_album(batch)
            for update in batch:
                if self._starts_album(update):
                    break  # At the head of the next batch, it has room for all its parts.
                if update["update_id"] not in self._delivered:
                    await self._deliver([update])
                self._delivered.discard(update["update_id"])
                self._offset = update["update_id"] + 1
            batch = await self._poll(POLL_SECONDS)

    def _starts_album(self, update: RawUpdate) -> bool:
        return album_of(update) is not None and update["update_id"] not in self._delivered

    async def _deliver_album(self, batch: list[RawUpdate]) -> list[RawUpdate]:
        """Poll, confirming nothing, until the album stops growing. Return the last batch."""
        album, count = album_of(batch[0]), 0
        while count < len(parts := [each for each in batch if album_of(each) == album]):
            if (count := len(parts)) < MAX_PARTS:
                await self._link.host.clock.sleep(ALBUM_SECONDS)
                batch = await self._poll(0)
        if parts:
            await self._deliver(parts)
        self._delivered.update(each["update_id"] for each in parts)
        return batch

    async def _poll(self, seconds: int) -> list[RawUpdate]:
        params: dict[str, Any] = {"offset": self._offset, "timeout": seconds}
        try:
            async with self._link.host.clock.timeout(seconds + GRACE_SECONDS):
                # `Bot.get_updates` fails a whole batch, for good, over one update that it cannot
                # read. This spelling gets the raw list without the library's advice to use that.
                batch: list[RawUpdate] = await self._bot.do_api_request(
                    "get_Updates", params | {"allowed_updates": UPDATE_KINDS}
                )
        except TimeoutError:
            cause = f"getUpdates gave no answer in {seconds + GRACE_SECONDS} s"
            raise ChannelError("temporary", f"no messages can come in: {cause}") from None
        # The offset is confirmed. After a quiet week Telegram may number updates from lower down.
        self._offset = None
        self._link.alive()
        return batch
