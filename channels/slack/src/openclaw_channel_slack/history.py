"""Reads past messages from Slack's Web API."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from openclaw import Clock
from openclaw_channel_slack.web_api import Json, SlackApi, SlackError

log = logging.getLogger(__name__)

CHAT_KINDS = ("im", "mpim", "private_channel", "public_channel")
MAX_CHATS = 50
"""Of each kind."""
MAX_MESSAGES = 200
MAX_THREADS = 20
MAX_PAGES = 15
PAGE_SIZE = 200
_GONE = ("channel_not_found", "not_in_channel")


class SlackHistory:
    """Lists chats and their missed messages, within size bounds and Slack's rate limits."""

    def __init__(self, api: SlackApi, clock: Clock, me: str) -> None:
        self._api, self._clock, self._me = api, clock, me
        self._call_lock = asyncio.Lock()

    async def chats(self, kind: str) -> list[str]:
        found = await self._pages(
            "users.conversations",
            "channels",
            lambda chats: len(chats) > MAX_CHATS,
            types=kind,
            exclude_archived=True,
        )
        if len(found) > MAX_CHATS:
            log.warning("only %s chats of the kind %s are caught up on", MAX_CHATS, kind)
        return [each["id"] for each in found[:MAX_CHATS]]

    async def missed(self, chat: str, since: float) -> list[Json]:
        """Return a chat's messages, with their threads' replies, oldest first."""
        try:
            # With `oldest`, Slack would leave out an older message that has new replies.
            recent = await self._pages(
                "conversations.history",
                "messages",
                lambda messages: len(messages) > MAX_MESSAGES or _time(messages[-1]) <= since,
                channel=chat,
            )
        except SlackError as error:
            if error.reason not in _GONE:
                raise
            return []
        for each in recent:
            if each.get("subtype") in ("channel_join", "group_join") and each["user"] == self._me:
                since = max(since, _time(each))
        threads = [each for each in recent if float(each.get("latest_reply", 0)) > since]
        threads.sort(key=lambda each: float(each["latest_reply"]))
        for each in threads[-MAX_THREADS:]:
            recent += await self._replies(chat, each["ts"], since)
        missed = sorted({m["ts"]: m for m in recent if _time(m) > since}.values(), key=_time)
        if len(missed) > MAX_MESSAGES or len(threads) > MAX_THREADS:
            log.warning("too much was missed in %s, so only the latest of it is read", chat)
        return missed[-MAX_MESSAGES:]

    async def _replies(self, chat: str, thread: str, since: float) -> list[Json]:
        try:
            return await self._pages(
                "conversations.replies",
                "messages",
                lambda messages: len(messages) > MAX_MESSAGES,
                channel=chat,
                ts=thread,
                oldest=f"{since:.6f}",
            )
        except SlackError as error:
            if error.kind != "permanent":
                raise
            log.warning("missed replies in a thread of %s cannot be read: %s", chat, error)
            return []

    async def _pages(
        self, method: str, key: str, is_enough: Callable[[list[Json]], bool], **arguments: Any
    ) -> list[Json]:
        found: list[Json] = []
        cursor = None
        for _ in range(MAX_PAGES):
            page = await self._call(method, limit=PAGE_SIZE, cursor=cursor, **arguments)
            found += page[key]
            cursor = page.get("response_metadata", {}).get("next_cursor")
            if not cursor or (found and is_enough(found)):
                break
        return found

    async def _call(self, method: str, **arguments: Any) -> Json:
        async with self._call_lock:  # So a wait that Slack asks for holds for every chat.
            while True:
                try:
                    return await self._api.call(method, **arguments)
                except SlackError as error:
                    if not error.retry_after:
                        raise
                    await self._clock.sleep(error.retry_after)


def _time(message: Json) -> float:
    return float(message["ts"])
