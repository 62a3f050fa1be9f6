"""Each topology answers a message with only the packages that it needs."""

import pytest

pytestmark = [pytest.mark.heavy("install"), pytest.mark.timeout(900)]

PERSONAL = ("openclaw-gateway", "openclaw-agent", "openclaw-provider-openai")
HUB = ("openclaw-gateway", "openclaw-nodes", "openclaw-accounts", "openclaw-routing-recent")
WORKER = ("openclaw-agent", "openclaw-node-host", "openclaw-provider-openai")


async def test_a_personal_gateway(install, claw, model):
    install(claw, *PERSONAL)
    claw.configure(model.config)
    model.add("From the gateway.")

    await claw.up()

    assert await (await claw.connect()).ask("hello") == "From the gateway."


async def test_a_team_hub_and_its_worker(install, claw, fleet, model):
    assert "openclaw_agent" not in install(claw, *HUB)
    install(fleet.machine("worker"), *WORKER)
    model.add("From the worker.")

    await claw.up()
    ann = await claw.account("ann", org="acme")
    await fleet.spawn("worker", model.config, jwt=ann)

    client = await claw.connect(jwt=ann)
    final = await client.final(await client.send("hello"))
    assert final["message"]["content"][0]["text"] == "From the worker."


async def test_the_web_page_is_served_from_its_wheel(install, claw, model, web):
    install(claw, *PERSONAL, "openclaw-webchat")
    claw.configure(model.config)
    await claw.up()

    page = await web.open()

    assert await page.locator("textarea").first.is_visible()
