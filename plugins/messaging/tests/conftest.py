"""An in-memory channel. Unlike the kit's `FakeChannel`, it can refuse, stall and disconnect."""

import asyncio
import itertools
import re
from dataclasses import replace

import pytest
from pydantic import SecretStr

from openclaw import MESSAGING, Channel, ChannelMessage, Transport
from openclaw_messaging.api import ChannelSettings, render
from openclaw_testkit import eventually, plugin

MARKERS = {"bold": ("<b>", "</b>"), "block": ("<pre>", "</pre>")}


class ChatSettings(ChannelSettings):
    token: SecretStr = SecretStr("")


class FaultyPlatform:
    """`posts` holds what the chats show now, and `calls` all that was ever asked of them."""

    def __init__(self, claw, model):
        self.claw, self.model = claw, model
        self.posts, self.calls, self.typing = {}, [], []
        self.listening = []
        self.connections = 0
        self.refusals, self.connect_errors = [], []
        self.is_up = asyncio.Event()
        self.is_up.set()
        self.needs_login = False
        self.answers, self.hangs_up = asyncio.Event(), asyncio.Event()
        self.answers.set()
        self.hangs_up.set()
        self.traits = {}
        self.numbers = itertools.count(1)
        claw.configure(model.config, {"messages": {"queue": {"mode": "followup"}}})
        self.configure(token="token-of-chat", allowFrom=["ann"])

    def configure(self, **keys):
        self.claw.configure({"channels": {"chat": keys}})

    async def start(self, *config, clock=None, wait=True, **plugins):
        platform = self

        class Bound(FaultyTransport):
            chat = platform

        channels = [
            Channel(
                name=name,
                settings=ChatSettings,
                transport=Bound,
                limit=2000,
                render=lambda rich: render(rich, MARKERS),
                has_buttons=True,
                credentials={"token": "Token"},
                **self.traits,
            )
            for name in ("chat", "other")
        ]
        for each in channels:
            plugins[each.name] = plugin(
                register_channels=returning([each]),
                register_config=returning(ChatSettings.section(each.name)),
            )
        self.host = await self.claw.start(*config, plugins=plugins, clock=clock)
        assert not self.host.plugins.failures and not self.host.config.warnings
        if wait:
            await self.until_state("connected")
        return self.host

    async def status(self):
        return await self.host.services[MESSAGING].status()

    async def until_state(self, state):
        async def look():
            return next((each for each in await self.status() if each.state == state), None)

        return await eventually(look)

    async def say(self, text, sender="ann", *, group=None, via="chat/default", **fields):
        def link():
            return next((each.link for each in self.listening if each.name == via), None)

        usual = {"id": str(next(self.numbers)), "chat_id": group or sender}
        if group:
            usual |= {"kind": "group", "is_mention": True}
        message = ChannelMessage(sender_id=sender, text=text, **usual | fields)
        await (await eventually(link)).receive(message)

    async def ask(self, text, *arguments, **fields):
        """Return the model's request for a message, once its reply is posted."""
        self.model.add(reply := f"reply {next(self.numbers)}.")
        await self.say(text, *arguments, **fields)
        await self.until(reply)
        return self.model.requests[-1]

    def texts(self, chat=None):
        return [post.text for post in self.posts.values() if chat in (None, post.to.to)]

    async def until(self, part):
        def look():
            return next((post for post in self.posts.values() if part in post.text), None)

        return await eventually(look)

    async def code_for(self, sender):
        await self.say("let me in", sender)
        return re.search("code is (\\w+)", (await eventually(lambda: self.texts(sender)))[-1])[1]

    @property
    def last_message(self):
        return self.claw.hooks.of("message_received")[-1]["message"]


def returning(value):
    return lambda: value


class FaultyTransport(Transport):
    async def listen(self):
        chat = self.chat
        self.name = f"{self.link.account.channel.name}/{self.link.account_id}"
        assert self.name not in [each.name for each in chat.listening]
        chat.connections += 1
        if chat.connect_errors:
            raise chat.connect_errors.pop(0)
        chat.listening.append(self)
        try:
            await chat.is_up.wait()
            self.link.needs_login("not linked") if chat.needs_login else self.link.alive()
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            await chat.hangs_up.wait()
            chat.listening.remove(self)

    async def send(self, post):
        self.note("send", post)
        self.chat.posts[id := f"m{next(self.chat.numbers)}"] = post
        await self.chat.answers.wait()
        if self not in self.chat.listening:
            raise ConnectionResetError
        return id

    async def edit(self, message_id, post):
        self.note("edit", post)
        self.chat.posts[message_id] = replace(self.chat.posts[message_id], text=post.text)

    async def delete(self, message_id, to):
        del self.chat.posts[message_id]

    async def typing(self, to):
        self.chat.typing.append(to)

    async def webhook(self, headers, body):
        await self.chat.say(body.decode())
        return 200

    async def login(self, phone):
        self.link.needs_login("Scan this", qr="2@abc", code=phone and "ABCD-1234")

    async def logout(self):
        self.chat.needs_login = True

    def note(self, verb, post):
        self.chat.calls.append((verb, post))
        if self.chat.refusals and (error := self.chat.refusals.pop(0)):
            raise error


@pytest.fixture
def chat(claw, model):
    return FaultyPlatform(claw, model)
