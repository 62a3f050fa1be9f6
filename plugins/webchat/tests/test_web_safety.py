"""Other people's text stays text, and the page's policy would hold if it did not."""

import re

import aiohttp
import pytest
from playwright.async_api import Error, expect

from openclaw_testkit import Answer
from openclaw_webchat.files import STATIC

MARKUP = "<img src=x onerror=window.ran=1><script>window.ran=1</script><style>*{color:red}</style>"
MARKDOWN = f"""{MARKUP}

<div style="position:fixed;inset:0"><form action="/health"><input autofocus></form></div>

![remote](http://other.test/pixel.png) ![bare](//other.test/a) ![own](/health)
![sneaky](/attachments/../health) ![inline](data:image/svg+xml,x)
[script](javascript:window.ran=1) [data](data:text/html,x) [route](#code=x)
[fine](https://other.test/page "a\\" onclick=\\"window.ran=1")

```js" onmouseover="window.ran=1
{MARKUP}
```

```html
{MARKUP}
```
"""
LIVE = ":is(img, script, style, form, input, iframe, [style], [onclick], [onmouseover])"


async def test_markup_in_messages_results_and_file_names_is_text(chat, model, claw):
    requested = []
    chat.page.on("request", lambda request: requested.append(request.url))
    claw.workspace.mkdir(exist_ok=True)
    (claw.workspace / "page.html").write_text(MARKUP)
    model.add(Answer(calls=[("read", {"path": "page.html"})], thinking=MARKUP), MARKDOWN)
    await chat.button("New chat").click()
    await chat.page.locator(".welcome").wait_for()
    await chat.give("drop", "<img src=x onerror=window.ran=1>.txt", "x")
    await expect(chat.page.locator(".chip bdi")).to_contain_text("<img src=x")
    await chat.ask(MARKUP, "remote")
    for summary in await chat.log.locator("summary").all():
        await summary.click()
    await chat.log.locator(".hljs-tag").first.wait_for()

    for place in (".bubble", ".tool", ".reasoning", ".reply > .markdown"):
        await expect(chat.log.locator(place)).to_contain_text(MARKUP)
    await expect(chat.page.get_by_role("heading", level=1)).to_contain_text("<img src=x")
    await expect(chat.log.locator(LIVE)).to_have_count(0)
    links = await chat.log.locator("a[href]").evaluate_all(
        "(all) => all.map((a) => [a.href, a.rel])"
    )
    assert links == [
        [href, "noopener noreferrer"]
        for href in ("http://other.test/pixel.png", "https://other.test/page")
    ]
    assert await chat.page.evaluate("window.ran") is None
    assert [url for url in requested if "/web/" not in url] == []


async def test_the_policy_stops_what_a_fault_would_let_through(chat):
    for sink in (
        "document.body.innerHTML = '<b>'",
        "document.createElement('script').src = '/health'",
        "trustedTypes.createPolicy('mine', {})",
    ):
        with pytest.raises(Error, match="Trusted"):
            await chat.page.evaluate(sink)
    stopped = await chat.page.evaluate(
        """() => new Promise((resolve) => {
          const seen = new Set();
          addEventListener("securitypolicyviolation", ({ effectiveDirective }) => {
            if (seen.add(effectiveDirective).size === 4) resolve([...seen].sort());
          });
          const add = (tag, fields) =>
            document.body.append(Object.assign(document.createElement(tag), fields));
          add("img", { src: "http://other.test/" });
          add("iframe", { src: "http://other.test/" });
          add("style", { textContent: "* { color: red }" });
          fetch("http://other.test/").catch(() => {});
        })"""
    )
    assert stopped == ["connect-src", "frame-src", "img-src", "style-src-elem"]


async def test_a_monstrous_reply_still_shows(chat, model):
    for number, text in enumerate(["> " * 20_000, "*a " * 30_000, "[" * 90_000, "word " * 50_000]):
        model.add(Answer(chunks=[f"{text} end {number}"]))
        await chat.ask("/new go", f"end {number}")


async def test_only_the_pages_own_files_are_served(claw, host):
    url = (await claw.connect()).gateway.options.url.replace("ws", "http")
    async with aiohttp.ClientSession(url) as http:
        async with http.get("/") as first, http.get("/") as second:
            policy = first.headers["Content-Security-Policy"]
            assert "frame-ancestors 'none'" in policy and "unsafe" not in policy
            assert policy != second.headers["Content-Security-Policy"]
        async with http.get("/web/main.js") as script:
            assert script.content_type == "text/javascript"
            known = {"If-None-Match": script.headers["ETag"]}
        async with http.get("/web/main.js", headers=known) as again:
            assert again.status == 304
        for path in ("..%2fapi.py", "lib%2f..%2fmain.js", "%00.js", "no.js", "panels/no/panel.js"):
            async with http.get(f"/web/{path}") as refused:
                assert refused.status == 404, path


async def test_the_first_load_is_small_and_from_the_gateway_alone(chat, web):
    await chat.page.locator(".welcome").wait_for()
    loaded = await chat.page.evaluate(
        """() => ["navigation", "resource"].flatMap((type) => performance.getEntriesByType(type))
          .map(({ name, transferSize }) => [name, transferSize])"""
    )
    url = await web.url()
    assert all(name.startswith(url) for name, _ in loaded)
    assert 50_000 < sum(size for _, size in loaded) < 200_000
    assert not [name for name, _ in loaded if "highlight" in name]


def test_both_languages_have_every_text():
    def texts(lang):
        source = (STATIC / f"lang/{lang}.js").read_text(encoding="utf-8")
        found = re.findall(r'^  "?([\w.-]+)"?:\s+"(.*)",$', source, re.MULTILINE)
        return {key: set(re.findall(r"{\w+}", text)) for key, text in found}

    code = [file for file in STATIC.rglob("*.js") if file.parent.name != "vendor"]
    used = {key for file in code for key in re.findall(r'\bt\("(.+?)"', file.read_text("utf-8"))}
    assert texts("en") == texts("zh")
    assert len(used) > 50 and not used - texts("en").keys()
