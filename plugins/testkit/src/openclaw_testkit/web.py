"""The gateway's web page, in a real Chromium."""

from __future__ import annotations

import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

import pytest

from openclaw_testkit.scratch import Scratch

if TYPE_CHECKING:
    from playwright.async_api import Browser, Page

PATIENCE_MS = 30_000

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
# Names under .test lead to this machine, for a page that is not on localhost. No other resolves.
_RESOLVER = "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


class WebBrowser:
    """Opens the gateway's page, each time in a new browser context.

    `options` are those of Playwright's `new_context`.
    """

    def __init__(self, claw: Scratch, browser: Browser) -> None:
        self._claw = claw
        self.browser = browser
        self.errors: list[str] = []
        """What the pages threw and did not catch. Any that is left at the end fails the test."""

    async def url(self) -> str:
        """The address of the running gateway's page."""
        client = await self._claw.connect()
        await client.aclose()
        return client.gateway.options.url.replace("ws", "http", 1).rstrip("/") + "/"

    async def blank(self, **options: Any) -> Page:
        context = await self.browser.new_context(**{"locale": "en-US", **options})
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda thrown: self.errors.append(str(thrown.error.stack)))
        return await context.new_page()

    async def open(self, fragment: str = "", *, token: str | None = None, **options: Any) -> Page:
        """Sign in, as the owner or with an account's token, and return once connected."""
        page = await self.blank(**options)
        await page.goto(await self.url() + fragment)
        field = page.locator("input[type=password]")
        await field.fill(token or self._claw.env["OPENCLAW_GATEWAY_TOKEN"])
        await field.press("Enter")
        await page.locator("[data-phase=ready]").wait_for()
        return page


@asynccontextmanager
async def open_web(claw: Scratch) -> AsyncIterator[WebBrowser]:
    unavailable = pytest.fail if os.environ.get("CI") else pytest.skip
    try:
        from playwright.async_api import async_playwright, expect
    except ImportError:
        unavailable("needs Playwright: install openclaw-testkit[web]")
    if not (program := next(filter(None, map(shutil.which, _PROGRAMS)), None)):
        unavailable("needs chromium on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(
            executable_path=program,
            args=[f"--host-resolver-rules={_RESOLVER}", "--no-proxy-server"],
        ) as browser,
    ):
        web = WebBrowser(claw, browser)
        yield web
    if web.errors:
        pytest.fail("\n".join(["The page threw:", *web.errors]), pytrace=False)
