"""Cached look-ups in Slack's Web API."""

import asyncio
import logging
from collections import OrderedDict
from typing import Any

import aiohttp

from openclaw import ChannelError
from openclaw_channel_slack.web_api import Json, SlackApi

log = logging.getLogger(__name__)

MAX_CACHED = 2000
# Slack wants an acknowledgement within three seconds, and a message can do without a name.
LOOKUP_SECONDS = 1.0


class SlackLookups:
    """Finds names, direct chats and threads' first messages, each once."""

    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._cache: OrderedDict[tuple[str, str], str] = OrderedDict()

    async def user_name(self, user: str) -> str:
        if (name := self._cache.get(("name", user))) is not None:
            return name
        if (answer := await self._look_up("users.info", user=user)) is None:
            return ""
        found = answer.get("user", {})
        name = found.get("profile", {}).get("display_name") or found.get("real_name", "")
        return self._remember("name", user, name)

    async def channel_name(self, channel: str) -> str:
        if channel.startswith("D"):  # A direct chat has none.
            return ""
        if (name := self._cache.get(("name", channel))) is not None:
            return name
        if (answer := await self._look_up("conversations.info", channel=channel)) is None:
            return ""
        return self._remember("name", channel, answer.get("channel", {}).get("name", ""))

    async def thread_root_once(self, channel: str, thread: str) -> Json:
        """Return a thread's first message, but only the first time that it is asked for."""
        if (channel, thread) in self._cache:
            return {}
        answer = await self._look_up("conversations.replies", channel=channel, ts=thread, limit=1)
        if answer is None:
            return {}
        self._remember(channel, thread, "")
        return dict((answer.get("messages") or [{}])[0])

    def remember_direct_chat(self, user: str, channel: str) -> None:
        self._remember("direct", user, channel)

    async def channel_for(self, to: str) -> str:
        """Return Slack's chat id for an address, which for a direct chat is the person's id."""
        if channel := self._cache.get(("direct", to)):
            return channel
        if not to.startswith(("U", "W")):
            return to
        answer = await self._api.call("conversations.open", users=to)
        return self._remember("direct", to, answer["channel"]["id"])

    async def _look_up(self, method: str, **arguments: Any) -> Json | None:
        """Return the answer, None after a temporary failure, or `{}` after a permanent one."""
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                return await self._api.call(method, **arguments)
        except (ChannelError, aiohttp.ClientError, TimeoutError) as error:
            log.info("%s", str(error) or f"{method} took too long")
            return {} if isinstance(error, ChannelError) and error.kind == "permanent" else None

    def _remember(self, kind: str, key: str, value: str) -> str:
        self._cache[kind, key] = value
        if len(self._cache) > MAX_CACHED:
            self._cache.popitem(last=False)
        return value
