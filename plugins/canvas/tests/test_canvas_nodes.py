import asyncio
import json
import os
import sys

import pytest

from openclaw import ClawError, RpcError
from openclaw_canvas import desktop
from openclaw_testkit.scratch import Scratch

COMMANDS = ("present", "hide", "navigate", "eval", "snapshot", "a2ui.pushJSONL", "a2ui.reset")
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8Dw"
    "HwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)


class App:
    """A native app at the wire. Its web view is a Chromium page."""

    def __init__(self, client, page):
        self.client, self.page, self.commands = client, page, []
        self.base = client.hello.plugin_surface_urls["canvas"]
        self._tasks = []
        client.subscribe(self._hear)

    def _hear(self, frame):
        if frame.event == "node.invoke.request":
            self._tasks.append(asyncio.create_task(self._answer(frame.payload)))

    async def _answer(self, request):
        self.commands.append(command := request["command"].removeprefix("canvas."))
        params, payload = json.loads(request["paramsJSON"] or "{}"), {}
        if command in ("present", "navigate"):
            await self.page.goto(params["url"])
        elif command == "eval":
            payload = {"result": await self.page.evaluate(params["javaScript"])}
        elif command == "snapshot":
            payload = {"format": "png", "base64": PNG}
        elif command == "a2ui.reset":
            await self.page.evaluate("openclawA2UI.reset()")
        elif command == "a2ui.pushJSONL":
            if "/a2ui/" not in self.page.url:
                await self.page.goto(f"{self.base}/__openclaw__/a2ui/?platform=ios")
            messages = [json.loads(line) for line in params["jsonl"].splitlines()]
            await self.page.evaluate("(all) => openclawA2UI.applyMessages(all)", messages)
        result = {"id": request["id"], "nodeId": request["nodeId"], "ok": True, "payload": payload}
        await self.client.call("node.invoke.result", result)


async def join(canvas, commands=COMMANDS, **options):
    declared = tuple(f"canvas.{each}" for each in commands)
    return await canvas.device(role="node", scopes=(), commands=declared, **options)


async def decide(canvas, decision, asked):
    task = asyncio.create_task(asked)
    approval = await canvas.client.next_event("exec.approval.requested")
    await canvas.client.call("exec.approval.resolve", id=approval["id"], decision=decision)
    return await task


async def test_hello_gives_a_node_with_a_screen_its_address(idle_canvas, clock):
    canvas = await idle_canvas.start(clock=clock)
    old, new = await join(canvas, protocols=(3,)), await join(canvas, protocols=(4,))
    base = old.hello.canvas_host_url.removeprefix(canvas.origin)
    assert base.startswith("/__openclaw__/cap/")
    assert (await canvas.get(base + "/__openclaw__/a2ui/")).status == 200
    fresh = await new.call("node.pluginSurface.refresh", {"surface": "canvas"})
    assert fresh["pluginSurfaceUrls"] == new.hello.plugin_surface_urls
    fresh = await old.call("node.canvas.capability.refresh", {})
    assert fresh["canvasHostUrl"] == canvas.origin + base

    proxy = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "claw.test"}
    again = await join(canvas, identity=old.options.identity, headers=proxy)
    assert again.hello.plugin_surface_urls == {"canvas": "https://claw.test" + base}

    blind = await join(canvas, commands=())
    assert (
        blind.hello.plugin_surface_urls is canvas.client.gateway.hello.plugin_surface_urls is None
    )
    with pytest.raises(RpcError, match="declares a canvas command"):
        await blind.call("node.pluginSurface.refresh", {"surface": "canvas"})
    await clock.advance(601)
    assert (await canvas.get(base + "/__openclaw__/a2ui/")).status == 401


async def test_a_native_app_takes_every_command(canvas, web, form, model):
    app = App(await join(canvas), page := await web.blank())
    assert "Did you mean" in await canvas.tool("hide", node="Tablte")
    assert "on Tablet" in await canvas.tool("present", node="tablet", html="<title>One</title>")
    script = "document.title + ' ' + origin"
    evaluating = canvas.tool("eval", node="Tablet", javaScript=script)
    assert "One null" in await decide(canvas, "allow-once", evaluating)
    await decide(canvas, "deny", canvas.tool("navigate", node="Tablet", url=canvas.origin))
    await canvas.tool("navigate", node="Tablet", url="two.html", html="<title>Two</title>")
    assert await page.title() == "Two"
    await canvas.tool("snapshot", node="Tablet")
    history = await canvas.client.call("chat.history", sessionKey="main")
    assert "image/png" in str(history)

    await canvas.push(form, node="Tablet", session="kitchen")
    assert not (await canvas.stage())[1]["surfaces"]
    await page.get_by_label("Name").fill("Ann")
    heard = await canvas.next_action()
    await page.get_by_role("button").click()
    assert (await heard())["context"] == {"name": "Ann"}
    assert "[Canvas] greet" in str(await canvas.client.call("chat.history", sessionKey="kitchen"))

    # As upstream's CLI does, past the tool.
    label = {"id": "label", "component": {"Text": {"text": {"literalString": "Wave"}}}}
    await canvas.client.call(
        "node.invoke",
        nodeId=app.client.options.identity.id,
        command="canvas.a2ui.pushJSONL",
        params={
            "jsonl": json.dumps({"surfaceUpdate": {"surfaceId": "main", "components": [label]}})
        },
        idempotencyKey="1",
    )
    await page.get_by_role("button", name="Wave").wait_for()
    await canvas.tool("a2ui_reset", node="Tablet")
    await page.get_by_text("Nothing to show yet").wait_for()
    await canvas.tool("hide", node="Tablet")
    pushes = ["a2ui.pushJSONL"] * 2
    assert app.commands == [
        "present",
        "eval",
        "navigate",
        "snapshot",
        *pushes,
        "a2ui.reset",
        "hide",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in browser is found by BROWSER")
async def test_claw_node_opens_one_tab_that_follows_the_agent(canvas, web, form, tmp_path):
    opened, program = tmp_path / "opened", tmp_path / "browser"
    program.write_text(f'#!/bin/sh\necho "$1" "$OPENCLAW_GATEWAY_TOKEN" >> {opened}\n')
    program.chmod(0o755)
    desk = Scratch(tmp_path / "desk")
    canvas.claw.cleanups.push_async_callback(desk.aclose)
    desk.env |= {"DISPLAY": ":none", "BROWSER": os.fspath(program)}
    await desk.spawn("node", "--gateway", canvas.client.gateway.options.url, "--name", "Desk")
    await canvas.client.next_event("node.changed")

    assert "Shown on Desk" in await canvas.tool("present", node="Desk", html="<h1>Hello</h1>")
    (url,) = opened.read_text().split()
    page = await web.blank()
    await page.goto(url)
    await page.frame_locator("iframe").get_by_text("Hello").wait_for()
    await canvas.push(form, node="Desk")
    heard = await canvas.next_action()
    await page.get_by_role("button", name="Greet").click()
    assert (await heard())["name"] == "greet"
    await canvas.tool("hide", node="Desk")
    await page.get_by_text("Nothing to show yet").wait_for()
    assert "does not offer canvas.snapshot" in await canvas.tool("snapshot", node="Desk")
    assert opened.read_text().split() == [url]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a desktop")
async def test_a_server_offers_no_browser_and_only_web_addresses_open(canvas):
    assert not await desktop.has_browser(canvas.host)
    for url in (None, "file:///notes.txt", "--flag", "javascript:1", "http://a.test/\nb"):
        with pytest.raises(ClawError, match="needs an http"):
            await desktop.present(canvas.host, {"url": url})
