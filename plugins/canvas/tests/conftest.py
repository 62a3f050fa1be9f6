import json
import re

import aiohttp
import pytest
from yarl import URL

from openclaw_gateway.api import ClientInfo, ClientOptions, DeviceIdentity, GatewayClient
from openclaw_testkit import Answer


class CanvasGateway:
    """A running gateway, whose model calls the canvas tool as the test says."""

    def __init__(self, claw, model, http):
        self.claw, self.model, self.http = claw, model, http
        self.folder = claw.workspace / "canvas"
        self.bearer = {"Authorization": f"Bearer {claw.env['OPENCLAW_GATEWAY_TOKEN']}"}

    async def start(self, *config, clock=None):
        self.host = await self.claw.start(self.model.config, *config, clock=clock)
        self.client = await self.claw.connect()
        self.origin = self.client.gateway.options.url.replace("ws", "http", 1).rstrip("/")
        return self

    def write(self, name, content):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())

    async def tool(self, action, session="main", **arguments):
        """Return what the model is told."""
        self.model.add(Answer(calls=[("canvas", {"action": action, **arguments})]), "Done.")
        await self.client.ask("Show me.", sessionKey=session)
        return self.model.requests[-1].last

    async def push(self, components, *more, surface="main", **arguments):
        """The first of `components`, which maps ids to components, is the root."""
        placed = [{"id": id, "component": each} for id, each in components.items()]
        messages = [
            {"surfaceUpdate": {"surfaceId": surface, "components": placed}},
            *more,
            {"beginRendering": {"surfaceId": surface, "root": placed[0]["id"]}},
        ]
        return await self.tool("a2ui_push", jsonl="\n".join(map(json.dumps, messages)), **arguments)

    async def link(self, client=None, **params):
        return await (client or self.client).call("canvas.link", **params)

    async def get(self, path, headers=None, **options):
        url = URL(self.origin + path, encoded=True)
        async with self.http.get(url, headers=headers, **options) as response:
            response.body = await response.read()
            return response

    async def socket(self, path):
        socket = await self.http.ws_connect(self.origin + path, max_msg_size=0)
        self.claw.cleanups.push_async_callback(socket.close)
        return socket

    async def stage(self, link=None):
        """Return the socket that an open page holds, and the first state that it is sent."""
        socket = await self.socket((link or await self.link())["base"] + "/__openclaw__/a2ui/live")
        return socket, await socket.receive_json()

    async def device(self, name="Tablet", **options):
        given = {
            "url": self.client.gateway.options.url,
            "identity": DeviceIdentity.generate(),
            "token": self.claw.env["OPENCLAW_GATEWAY_TOKEN"],
            "client": ClientInfo(
                id="openclaw-ios", version="1", platform="ios", mode="node", display_name=name
            ),
        }
        client = GatewayClient(ClientOptions(**given | options), reconnect=False)
        return await self.claw.cleanups.enter_async_context(client)

    async def chat_page(self, web, **options):
        """Return the signed-in web page, once its canvas panel is listening."""
        page = await web.open(**options)
        await page.evaluate("""async () => {
          while (sessionStorage.getItem("canvas-open") === null)
            await new Promise(requestAnimationFrame);
        }""")
        return page

    async def next_action(self):
        """Call it before the press. It returns a function that awaits the `userAction`."""
        count = len(self.model.requests) + 1
        self.model.add("Noted.")

        async def heard():
            text = (await self.model.wait_for(count)).last
            return json.loads(re.search(r'^{"userAction".*', text, re.MULTILINE)[0])["userAction"]

        return heard


@pytest.fixture
async def idle_canvas(claw, model):
    async with aiohttp.ClientSession() as http:
        yield CanvasGateway(claw, model, http)


@pytest.fixture
async def canvas(idle_canvas):
    return await idle_canvas.start()


@pytest.fixture
def form():
    context = [{"key": "name", "value": {"path": "/name"}}]
    return {
        "root": {"Column": {"children": {"explicitList": ["name", "go"]}}},
        "name": {"TextField": {"label": {"literalString": "Name"}, "text": {"path": "/name"}}},
        "go": {"Button": {"child": "label", "action": {"name": "greet", "context": context}}},
        "label": {"Text": {"text": {"literalString": "Greet"}}},
    }
