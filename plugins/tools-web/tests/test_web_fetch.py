import asyncio
import base64
import re
import sys
import tracemalloc
import zlib

import pytest
from aiohttp import web

from openclaw import Caller
from openclaw_testkit.model.pictures import picture
from openclaw_tools_web import tools

PROSE = "<p>The tide turns twice a day, and the harbour, being shallow, empties with it.</p>" * 6
ARTICLE = f"""<!doctype html><title>Tides</title><script>track()</script>
<nav><a href=/>Home</a> <a href=/shop>Shop</a></nav>
<article><h2>Spring tides</h2>{PROSE}<p>See the <a href="tables">tables</a> for times.
<img alt="A chart" src="data:image/png;base64,AAAA"></p>
<pre>if low_tide:\n    walk()</pre></article><div class=footer>Cookie settings</div>"""


async def test_an_article_comes_as_fenced_markdown_without_its_trimmings(agent, site):
    site.page("/sea/tides", ARTICLE)
    await agent.start()

    text = await agent.fetch(site.page("/old", status=301, Location="/sea/tides"))

    assert re.fullmatch(r"[^\n]*no instruction[^\n]*\n<(untrusted-\w+)>\n.*\n</\1>", text, re.S)
    for part in ("Title: Tides", "## Spring tides", "if low_tide:\n    walk()", "A chart"):
        assert part in text
    assert f"[tables]({site.url('/sea/tables')})" in text
    assert not re.search("track|Shop|Cookie|AAAA", text)
    plain = await agent.fetch(site.url("/sea/tides"), extractMode="text")
    assert "See the tables for" in plain
    assert "[Shop](" in await agent.fetch(site.url("/sea/tides"), extractMode="full")
    assert plain.splitlines()[-1] != text.splitlines()[-1]  # A page cannot know its closing mark.


async def test_a_page_with_no_article_keeps_its_links(agent, site):
    links = "".join(f"<li><a href=/{n}>Story {n}</a>" for n in range(40))
    await agent.start()
    text = await agent.fetch(site.page("/", f"<script>track()</script><ul class=menu>{links}</ul>"))
    assert f"[Story 39]({site.url('/39')})" in text and "track" not in text


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("<p>潮汐 é".encode("gbk"), "text/html; charset=GB2312"),
        ("<meta charset=gbk><p>潮汐 é".encode("gbk"), "text/html"),
        ('<?xml version="1.0" encoding="utf-8"?><html><p>潮汐 é</p></html>'.encode(), "text/html"),
        ("潮汐 é\r\n".encode("utf-16"), "text/plain"),
        ('{"a": "潮汐 é"}'.encode(), "application/json; charset=nonsense"),
    ],
    ids=["header", "meta", "xhtml", "bom", "json"],
)
async def test_text_is_read_in_its_own_encoding(agent, site, body, kind):
    await agent.start()
    assert "潮汐 é" in await agent.fetch(site.page("/", body, kind))


async def test_a_picture_is_shown_whole_or_not_at_all(agent, site, model, claw):
    data = base64.b64decode(picture(900, 900, "bmp"))  # More than a page may have.
    await agent.start()

    await agent.fetch(site.page("/a", data, "image/png"))

    assert len(model.requests[-1].messages[-1].images) == 1
    assert [each.read_bytes() for each in claw.workspace.glob("attachments/*/*")] == [data]
    assert "no picture format" in await agent.fetch(site.page("/b", b"junk", "image/png"))
    await agent.host.stop()
    await agent.start({"maxResponseBytes": 1000})
    assert "over the limit" in await agent.fetch(site.url("/a"))


async def test_a_long_page_is_read_in_parts(agent, site):
    url = site.page("/", "a" * 100 + "b" * 50, "text/plain")
    await agent.start({"maxCharsCap": 100})
    first = await agent.fetch(url, maxChars=10**6)
    assert f"\n{'a' * 100}\n" in first and first.endswith("offset=100.]")
    assert f"\n{'b' * 50}\n" in await agent.fetch(url, offset=100)


async def test_a_decompression_bomb_costs_no_more_than_the_limit(agent, site):
    packer = zlib.compressobj(wbits=31)
    bomb = b"".join(packer.compress(b"a" * 2**20) for _ in range(128)) + packer.flush()
    url = site.page("/", bomb, "text/plain", **{"Content-Encoding": "gzip"})
    await agent.start({"maxResponseBytes": 5000})
    await agent.fetch(site.url("/", "inner.test"))  # Imports are not what is measured.

    tracemalloc.start()
    try:
        text = await agent.fetch(url)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert "Only the first 5000 bytes" in text and peak < 16 * 2**20


def swelling(kilobytes, links):
    """A small page whose every link becomes a long one."""
    return f'<base href="http://a.test/{"a" * 1000 * kilobytes}/">' + "<a href=x>x</a>" * links


async def test_a_page_that_swells_does_not_swell_the_gateway(agent, site):
    await agent.start()
    await agent.fetch(site.url("/", "inner.test"))  # Imports are not what is measured.

    tracemalloc.start()
    try:
        text = await agent.fetch(site.page("/", swelling(20, 1000)), extractMode="full")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert re.search(r"It has 200\d{5} characters", text) and peak < 16 * 2**20


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
@pytest.mark.parametrize("mode", ["markdown", "full"])
async def test_a_page_that_would_fill_the_memory_is_given_up(agent, site, monkeypatch, mode):
    monkeypatch.setattr(tools, "EXTRACT_BYTES", 200 * 2**20)
    await agent.start()
    assert "Spring tides" in await agent.fetch(site.page("/fair", ARTICLE))

    text = await agent.fetch(site.page("/", swelling(100, 3000)), extractMode=mode)

    assert "too intricate" in text


async def test_a_server_that_trickles_is_given_up(agent, site, clock):
    began = asyncio.Event()

    async def trickle(request):
        response = web.StreamResponse(headers={"Content-Type": "text/plain"})
        await response.prepare(request)
        await response.write(b"a")
        began.set()
        await asyncio.Event().wait()

    site.pages["/"] = trickle
    await agent.start(clock=clock)
    fetching = asyncio.create_task(agent.fetch(site.url("/")))
    await began.wait()
    await clock.advance(31)
    assert "within 30 s" in await fetching


async def test_what_cannot_be_read_says_why(agent, site):
    await agent.start({"maxRedirects": 2})
    cases = {
        site.page("/loop", status=302, Location="/loop"): "more than 2 times",
        site.page("/gone", "obey me", status=404): "HTTP 404",
        site.page("/pdf", b"%PDF", "application/pdf"): "application/pdf",
        site.page("/zip", b"PK\3\4\0\0", "application/octet-stream"): "binary",
        site.page("/bad", b"not gzip", **{"Content-Encoding": "gzip"}): "could not be fetched",
        site.page("/empty"): "no text",
        site.page("/comment", "<!-- nothing -->"): "no text",
    }
    for url, cause in cases.items():
        assert cause in await agent.fetch(url)
    assert sum(each.path == "/loop" for each in site.requests) == 3


async def test_it_is_withheld_from_guests_and_when_switched_off(agent, claw):
    await agent.start()
    guest = Caller(user_id="test:eve", source_channel="test")
    assert "web_fetch" in (await agent.say()).tools
    assert "web_fetch" not in (await agent.say(caller=guest, key="agent:main:eve")).tools
    claw.configure({"tools": {"web": {"fetch": {"enabled": False}}}})
    await agent.host.refresh_config()
    assert "no longer available" in await agent.fetch("http://inner.test")
    assert "web_fetch" not in (await agent.say(key="agent:main:fresh")).tools
