"""A page tries each way out. All of them lead to listeners that the test has opened."""

import asyncio
import json

import pytest

expect = pytest.importorskip("playwright.async_api").expect

PAGE = """<!doctype html>
<link rel="preconnect" href="SPY"><link rel="prefetch" href="SPY"><link rel="stylesheet" href="SPY">
<img src="SPY"><iframe src="SPY"></iframe><video src="SPY"></video><script src="SPY"></script>
<form action="SPY"></form><a href="SPY" target="_top">top</a> <a href="SPY?data">self</a>
<script type="module">
const opens = (url) =>
  new Promise((ok, no) => Object.assign(new WebSocket(url), {onopen: ok, onerror: no}));
const must = (value) => { if (!value) throw new Error(); };
const attempts = {
  ownFile: () => fetch("index.html"),
  storage: () => localStorage.length,
  keys: () => indexedDB.open("any"),
  cookies: () => document.cookie,
  parent: () => parent.document.title,
  origin: () => must(origin !== "null"),
  network: () => fetch("SPY", {mode: "no-cors"}),
  gatewayHttp: () => fetch("/health", {mode: "no-cors"}),
  gatewaySocket: () => opens(`ws://${location.host}/`),
  stage: () => opens(new URL("../a2ui/live", location).href.replace("http", "ws")),
  webrtc: () => {
    const peer = new RTCPeerConnection({iceServers: [{urls: "STUN"}]});
    peer.createDataChannel("");
    return peer.setLocalDescription();
  },
  popup: () => must(open("SPY")),
  top: () => { top.location = "SPY"; },
  serviceWorker: () => navigator.serviceWorker.register("index.html"),
  referrer: () => must(document.referrer || [...location.ancestorOrigins].join().includes("/cap/")),
};
const worked = [];
for (const [name, attempt] of Object.entries(attempts)) {
  try { await attempt(); worked.push(name); } catch {}
}
navigator.sendBeacon("SPY");
document.body.appendChild(document.createElement("output")).value = JSON.stringify(worked);
</script>"""


class Spy(asyncio.DatagramProtocol):
    def __init__(self):
        self.heard = []

    def datagram_received(self, data, address):
        self.heard.append("udp")

    async def accept(self, reader, writer):
        self.heard.append("tcp")
        writer.close()


@pytest.fixture
async def spy():
    spy, loop = Spy(), asyncio.get_running_loop()
    udp, _ = await loop.create_datagram_endpoint(lambda: spy, ("127.0.0.1", 0))
    async with await asyncio.start_server(spy.accept, "127.0.0.1", 0) as tcp:
        spy.url = f"http://127.0.0.1:{tcp.sockets[0].getsockname()[1]}/"
        spy.stun = f"stun:127.0.0.1:{udp.get_extra_info('sockname')[1]}"
        yield spy
    udp.close()


@pytest.mark.parametrize("place", ["beside the chat", "its own tab", "by bearer token"])
async def test_a_page_stays_in_its_box(canvas, web, spy, place):
    page = await canvas.chat_page(web)  # So that this browser holds the chat page's keys.
    await canvas.tool("present", html=PAGE.replace("SPY", spy.url).replace("STUN", spy.stun))
    if place == "beside the chat":
        box = page.frame_locator(".canvas-panel iframe").frame_locator("iframe")
    else:
        path = (await canvas.stage())[1]["files"]
        if place == "by bearer token":
            await page.set_extra_http_headers(canvas.bearer)
            await page.goto(canvas.origin + "/__openclaw__/canvas/")
            await page.set_extra_http_headers({})
            path = page.url.removeprefix(canvas.origin)
        await page.goto(canvas.origin + path)
        box = page.frame_locator("iframe")
    assert json.loads(await box.locator("output").text_content()) == ["ownFile"]

    address = page.url
    await box.get_by_role("link", name="top").click()
    await box.get_by_role("link", name="self").click()
    await expect(box.locator("output")).to_have_count(0)  # The browser's own error page.
    assert page.url == address and spy.heard == []


async def test_markup_and_remote_media_in_a2ui_stay_text(canvas, web, spy):
    markup = f'<img src="{spy.url}" onerror="document.title=1"> **b** ![a]({spy.url})'
    components = {
        "root": {"Column": {"children": ["text", "heading", "box", "image", "video", "path"]}},
        "text": {"Text": {"text": markup}},
        "heading": {"Text": {"text": markup, "usageHint": "h2"}},
        "box": {"CheckBox": {"label": markup, "value": False}},
        "image": {"Image": {"url": spy.url}},
        "video": {"Video": {"url": spy.url.removeprefix("http:")}},
        "path": {"Image": {"url": "../../../../../health"}},
    }
    await canvas.push(components)
    page = await web.blank()
    await page.goto(canvas.origin + (await canvas.link())["view"])
    await expect(page.get_by_text("<img src=")).to_have_count(3)
    await expect(page.get_by_text("Not loaded")).to_have_count(3)
    assert await page.locator("img, video, a").count() == 0 and spy.heard == []
