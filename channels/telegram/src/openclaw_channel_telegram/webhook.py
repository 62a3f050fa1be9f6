"""Receives updates that Telegram posts to the gateway."""

import hmac
import json
from collections.abc import Mapping

from telegram import Bot

from openclaw import ChannelError, ChannelLink
from openclaw_channel_telegram.albums import AlbumBuffer
from openclaw_channel_telegram.polling import UPDATE_KINDS
from openclaw_commons.tasks import first_to_finish

CHECK_SECONDS = 30
HEADER = "X-Telegram-Bot-Api-Secret-Token"


class WebhookReceiver:
    """Registers the bot's webhook, and authenticates and accepts what is posted to it."""

    def __init__(self, link: ChannelLink) -> None:
        self._link, self._url = link, link.settings.webhook_url
        self._albums: AlbumBuffer | None = None
        token = link.settings.bot_token.get_secret_value().encode()
        derived = hmac.new(token, b"webhook", "sha256").hexdigest()
        self._secret: str = link.settings.webhook_secret.get_secret_value() or derived
        link.host.secrets.add(self._secret)

    async def run(self, bot: Bot, albums: AlbumBuffer) -> None:
        self._albums = albums
        try:
            await first_to_finish(albums.run(), self._register_and_monitor(bot))
        finally:
            self._albums = None

    async def handle_post(self, headers: Mapping[str, str], body: bytes) -> int:
        given = headers.get(HEADER, "").encode(errors="replace")
        if not hmac.compare_digest(given, self._secret.encode()):
            return 401
        try:
            update = json.loads(body)
        except (ValueError, RecursionError):
            return 400
        if not isinstance(update, dict) or "update_id" not in update:
            return 400
        if self._albums is None:
            return 503
        await self._albums.add(update)
        return 200

    async def _register_and_monitor(self, bot: Bot) -> None:
        """Set the webhook, then keep asking Telegram whether its posts arrive."""
        # With one connection, updates come in order.
        await bot.set_webhook(
            self._url, max_connections=1, allowed_updates=UPDATE_KINDS, secret_token=self._secret
        )
        old_failure = (await bot.get_webhook_info()).last_error_date
        while True:
            self._link.alive()
            await self._link.host.clock.sleep(CHECK_SECONDS)
            info = await bot.get_webhook_info()
            if info.url != self._url:
                raise ChannelError("temporary", "another program has changed this bot's webhook")
            if info.pending_update_count and info.last_error_date != old_failure:
                cause = info.last_error_message
                raise ChannelError("temporary", f"Telegram cannot post to webhookUrl: {cause}")
            old_failure = info.last_error_date
