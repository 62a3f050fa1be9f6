import asyncio
import json

import pytest


class Chat:
    """The page, as somebody at its keyboard uses it."""

    def __init__(self, page, field="Message"):
        self.page = page
        self.field = page.get_by_role("textbox", name=field, exact=True)
        self.log = page.get_by_role("log")
        self.questions = self.log.locator(".question")
        self.replies = self.log.locator(".reply")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def say(self, text):
        await self.field.fill(text)
        await self.field.press("Enter")

    async def ask(self, text, answer):
        await self.say(text)
        await self.log.locator(".reply:has(.actions)", has_text=answer).wait_for()

    async def give(self, event, name, data):
        """Paste or drop a file."""
        await self.field.evaluate(
            """(field, [type, name, data]) => {
              const held = new DataTransfer();
              held.items.add(new File([data], name, { type: "text/plain" }));
              const how = { bubbles: true, clipboardData: held, dataTransfer: held };
              field.dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, how));
            }""",
            [event, name, data],
        )


class SocketProxy:
    """The page's WebSocket, which a test can cut or drop frames from."""

    def __init__(self):
        self.is_up = True
        self.drops = lambda frame: False
        self._ends = []

    def join(self, browser):
        if not self.is_up:
            self._closing = asyncio.ensure_future(browser.close())
            return
        server = browser.connect_to_server()
        server.on_message(lambda text: self.drops(json.loads(text)) or browser.send(text))
        self._ends = [browser, server]

    async def cut(self):
        self.is_up = False
        for end in self._ends:
            await end.close()


@pytest.fixture
def as_chat():
    return Chat


@pytest.fixture
async def host(claw, model):
    return await claw.start(model.config)


@pytest.fixture
async def chat(host, web):
    return Chat(await web.open())


@pytest.fixture
async def socket(chat):
    socket = SocketProxy()
    await chat.page.route_web_socket("**", socket.join)
    await chat.page.reload()
    await chat.page.locator(".welcome").wait_for()
    return socket
