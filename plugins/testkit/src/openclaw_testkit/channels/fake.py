"""A chat app with no platform behind it, for plugins that act on chats."""

import asyncio
import itertools
from dataclasses import replace
from typing import Any

from openclaw import Address, Channel, ChannelLink, ChannelMessage, Post, Transport
from openclaw_testkit.extras import missing_extra
from openclaw_testkit.scratch import Scratch, plugin
from openclaw_testkit.waiting import eventually


class FakeChannel:
    """The channel `fake`, in each host that `claw.start` runs. `ann` is the owner."""

    name = "fake"
    owner = "ann"

    def __init__(self, claw: Scratch) -> None:
        try:
            from openclaw_messaging.api import ChannelSettings
        except ModuleNotFoundError as error:
            raise missing_extra("channels") from error

        self._posts: dict[str, Post] = {}
        self._numbers = itertools.count(1)
        self._links: list[ChannelLink] = []
        channel = Channel(
            name=self.name, settings=ChannelSettings, transport=_transport(self), has_buttons=True
        )
        claw.plugins["channel-fake"] = plugin(
            register_config=lambda: ChannelSettings.section(self.name),
            register_channels=lambda: [channel],
        )
        claw.configure({"channels": {self.name: {"allowFrom": [self.owner]}}})

    @property
    def posts(self) -> list[Post]:
        """What the chats show now, oldest first. A post's chat is `post.to.to`."""
        return list(self._posts.values())

    async def say(
        self, text: str, sender: str = owner, *, group: str | None = None, **fields: Any
    ) -> None:
        """Return once it is accepted or refused. `fields` are those of `ChannelMessage`."""
        usual: dict[str, Any] = {"id": str(next(self._numbers)), "chat_id": group or sender}
        if group:
            usual |= {"kind": "group", "is_mention": True}
        await eventually(lambda: self._links)
        await self._links[-1].receive(ChannelMessage(sender_id=sender, text=text, **usual | fields))

    async def ask(self, text: str, sender: str = owner, **more: Any) -> str:
        """As `say`, and return the text of the next post."""
        before = set(self._posts)
        await self.say(text, sender, **more)
        fresh = await eventually(lambda: [p for id, p in self._posts.items() if id not in before])
        return str(fresh[0].text)

    async def until(self, part: str) -> Post:
        """Wait for a post that holds this text."""
        found: list[Post] = await eventually(lambda: [p for p in self.posts if part in p.text])
        return found[0]


def _transport(chat: FakeChannel) -> type[Transport]:
    class InMemoryTransport(Transport):
        async def listen(self) -> None:
            chat._links.append(self.link)
            try:
                self.link.alive()
                await asyncio.Event().wait()
            finally:
                chat._links.remove(self.link)

        async def send(self, post: Post) -> str:
            chat._posts[id := f"post{next(chat._numbers)}"] = post
            return id

        async def edit(self, message_id: str, post: Post) -> None:
            chat._posts[message_id] = replace(post, to=chat._posts[message_id].to)

        async def delete(self, message_id: str, to: Address) -> None:
            del chat._posts[message_id]

    return InMemoryTransport
