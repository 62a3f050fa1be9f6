"""The Slack transport: where an app's events come in and its replies go out."""

import html
import json
import re
from typing import Any

import aiohttp

from openclaw import Address, ChannelError, Post, Transport
from openclaw_channel_slack import rich_text
from openclaw_channel_slack.catch_up import SlackCatchUp
from openclaw_channel_slack.inbound import SlackEventHandler
from openclaw_channel_slack.lookups import SlackLookups
from openclaw_channel_slack.socket_mode import SocketModeConnection
from openclaw_channel_slack.web_api import SlackApi, SlackError

# What a notification shows. Even if all of it is escaped, it is within `chat.update`'s 4,000.
SUMMARY_LENGTH = 750
MAX_LABEL = 75


class SlackTransport(Transport):
    """Connects one Slack app in one workspace."""

    _api: SlackApi
    _lookups: SlackLookups

    async def listen(self) -> None:
        settings = self.link.settings
        async with aiohttp.ClientSession(
            proxy=settings.proxy.get_secret_value() if settings.proxy else None,
            timeout=aiohttp.ClientTimeout(total=30),
            cookie_jar=aiohttp.DummyCookieJar(),
        ) as http:
            self._api = SlackApi(http, settings)
            self._lookups = SlackLookups(self._api)
            identity = await self._api.call("auth.test")
            if not identity.get("bot_id"):
                raise ChannelError("permanent", "botToken must be the bot's token (xoxb-...)")
            handler = SlackEventHandler(self.link, self._api, self._lookups, identity)
            catch_up = SlackCatchUp(self.link, self._api, handler, identity)
            await catch_up.load()
            await SocketModeConnection(http, self._api, catch_up).run()

    async def send(self, post: Post) -> str:
        channel = await self._lookups.channel_for(post.to.to)
        thread = post.to.thread_id
        if not thread and re.fullmatch(r"\d+\.\d+", post.reply_to_id or ""):
            thread = post.reply_to_id
        if post.file:
            return await self._api.upload(post.file, channel, thread)
        # Plain text is also what is left if Slack refuses the blocks, so it does without them.
        content = _blocks(post) if post.is_markup or post.buttons else {"text": _escape(post.text)}
        answer = await self._api.call(
            "chat.postMessage",
            channel=channel,
            thread_ts=thread,
            mrkdwn=False,
            parse="none",
            # Unfurling has Slack fetch an address that a model chose, with nobody's click.
            unfurl_links=False,
            unfurl_media=False,
            **content,
        )
        return str(answer["ts"])

    async def edit(self, message_id: str, post: Post) -> None:
        channel = await self._lookups.channel_for(post.to.to)
        await self._api.call(
            "chat.update", channel=channel, ts=message_id, parse="none", **_blocks(post)
        )

    async def delete(self, message_id: str, to: Address) -> None:
        channel = await self._lookups.channel_for(to.to)
        try:
            await self._api.call("chat.delete", channel=channel, ts=message_id)
        except SlackError as error:
            if error.reason != "message_not_found":
                raise


def _blocks(post: Post) -> dict[str, Any]:
    parts = json.loads(post.text) if post.is_markup else rich_text.plain(post.text)
    blocks = [{"type": "rich_text", "elements": parts}]
    if post.buttons:
        buttons = [
            {
                "type": "button",
                "action_id": f"choice-{index}",
                "text": {"type": "plain_text", "text": label[:MAX_LABEL]},
                "value": value,
            }
            for index, (label, value) in enumerate(post.buttons)
        ]
        blocks.append({"type": "actions", "elements": buttons})
    return {"blocks": blocks, "text": _escape(rich_text.text_of(parts)[:SUMMARY_LENGTH])}


def _escape(text: str) -> str:
    return html.escape(text, quote=False)
