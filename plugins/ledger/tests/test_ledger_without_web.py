"""The web page is optional."""

import sys
import tomllib
from pathlib import Path

from openclaw_webchat.api import Panel


async def test_it_works_without_the_web_page(claw, model, monkeypatch):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert not any("webchat" in each for each in project["dependencies"])
    for module in ("openclaw_webchat", "openclaw_webchat.api"):
        monkeypatch.setitem(sys.modules, module, None)

    host = await claw.start(model.config, {"plugins": {"deny": ["webchat", "canvas"]}})
    client = await claw.connect()

    assert not host.plugins.failures and not host.registry.extensions.of(Panel)
    await client.ask("hi")
    assert (await client.call("ledger.usage"))["total"]["calls"] == 1


async def test_with_the_web_page_it_offers_its_panels(claw, model):
    host = await claw.start(model.config)

    assert {"why", "usage"} <= {each.name for each in host.registry.extensions.of(Panel)}
