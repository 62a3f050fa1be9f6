import asyncio

from playwright.async_api import expect

from openclaw_testkit import Answer
from openclaw_testkit.web import WebBrowser

SAID = ".bubble, .markdown"
HUB = {"plugins": {"deny": ["agent"]}}


async def test_a_remote_run_is_routed_approved_and_survives_a_reload(chat, fleet, model):
    await fleet.join("office", model.config, description="Invoices, spreadsheets and accounting")
    await fleet.join("garage", model.config, description="Photos and films")
    hold = asyncio.Event()
    model.add(Answer(calls=[("exec", {"command": "echo to''tal"})]), Answer("It is 42", hold=hold))
    await chat.button("New chat").click()
    await chat.page.wait_for_url("**/chat/*web*")
    await chat.say("Add up the accounting invoices")
    await expect(chat.log.locator(".routing")).to_contain_text("office · chosen by keywords · its")
    await expect(chat.page.get_by_role("region", name="Approval needed")).to_contain_text("office")
    await chat.button("Allow once").click()
    await expect(chat.log).to_contain_text("It is 42")

    await chat.page.reload()
    said = ["Add up the accounting invoices", "It is 42"]
    await expect(chat.log.locator(SAID)).to_have_text(said)
    hold.set()
    await expect(chat.button("Stop")).to_have_count(0)
    await expect(chat.log.locator(SAID)).to_have_text(said)
    await expect(chat.log.locator(".tool")).to_have_count(1)
    await expect(chat.page.locator(".chat .bar")).to_contain_text("on office")
    await expect(chat.page.get_by_role("img", name="Sent to another node")).to_be_visible()


async def test_a_node_is_picked_by_hand_and_its_absence_is_told(chat, fleet, model):
    node = await fleet.join("garage", model.config)
    await chat.page.get_by_role("combobox", name="Node").select_option("garage")
    await expect(chat.page.get_by_role("combobox", name="Model")).to_have_count(0)
    await chat.ask("hello", "ok")
    await expect(chat.log.locator(".routing")).to_contain_text("garage · picked by you")
    await node.claw.hooks.wait_for("agent_end")

    await node.claw.aclose()
    await expect(chat.page.locator(".dock")).to_contain_text("That node is offline")
    await chat.say("still there?")
    await chat.button("Edit and send again").click()
    await expect(chat.field).to_have_value("still there?")
    await expect(chat.log.locator(SAID)).to_have_text(["hello", "ok"])


async def test_a_hub_waits_for_a_node_and_for_its_owner(claw, fleet, model, web, as_chat):
    await claw.start(HUB)
    chat = as_chat(await web.open(token=await claw.account("ann", org="acme")))
    await chat.say("anybody?")
    await expect(chat.log.get_by_role("alert")).to_contain_text("No node is online")
    await expect(chat.page.locator(".dock")).to_contain_text("claw node --gateway ws://")

    bob = await claw.account("bob", org="acme")
    await fleet.join("bobs", model.config, jwt=bob, scope="enterprise")
    await expect(chat.page.locator(".dock .notice")).to_contain_text("can read it: bobs (bob)")
    model.add(Answer(calls=[("exec", {"command": "echo hi"})]))
    await chat.button("Edit and send again").click()
    await chat.button("Send").click()
    for _ in range(2):
        await expect(chat.log).to_contain_text("Waiting for the owner of bobs")
        await expect(chat.button("Allow once")).to_have_count(0)
        await expect(chat.page.locator(".dock .notice")).to_have_count(0)
        await chat.page.reload()


async def test_the_list_of_nodes_follows_them_and_shows_their_words_as_text(
    host, web, fleet, model
):
    page = await web.open("#/control/nodes")
    await page.get_by_text("No node has joined").wait_for()
    await expect(page.get_by_text("claw devices invite")).to_be_visible()
    markup = "<img src=x onerror=alert(1)> ![a](http://other.test/a.png)"
    node = await fleet.join("<b>x</b>", model.config, description=markup)
    card = page.get_by_role("region", name="<b>x</b>")
    for text in (markup, "Online", "Its own account", "Runs an agent", "system.run"):
        await expect(card).to_contain_text(text)
    await expect(card.locator("img, b, a")).to_have_count(0)
    await node.claw.aclose()
    await expect(page.get_by_text("Online", exact=True)).to_have_count(0)


async def test_a_nodes_own_page_marks_what_it_received(claw, host, fleet, model, web):
    node = await fleet.join("office", model.config, {"gateway": {"bind": "loopback"}})
    client = await claw.connect()
    await client.ask("from afar", targetNodeId="office")
    page = await WebBrowser(node.claw, web.browser).open()
    row = page.get_by_role("link", name="from afar")
    await expect(row.get_by_role("img", name="Received from another device")).to_be_visible()


async def test_a_colleagues_node_is_used_only_with_consent(claw, fleet, model, web, as_chat):
    await claw.start(HUB)
    ann, bob = [await claw.account(name, org="acme") for name in ("ann", "bob")]
    office = await fleet.join("office", model.config, jwt=bob, scope="enterprise")
    laptop = await fleet.join("laptop", model.config, jwt=ann)
    chat = as_chat(page := await web.open(token=ann))

    async def complain(text="I hate the office"):
        before = page.url
        await chat.button("New chat").click()
        await page.wait_for_url(lambda url: url != before)
        await page.locator(".welcome").wait_for()
        await chat.give("paste", "note.txt", "private")
        await chat.say(text)

    async def runs_on(place):
        await expect(chat.replies).to_contain_text("ok")
        await expect(page.locator(".chat .bar")).to_contain_text(f"on {place}")

    choices = {"Use mine": "laptop", "Send there": "office of bob"}
    for choice, place in (choices | {"Always when it matches": "office of bob"}).items():
        asked = len(model.requests)
        await complain()
        await expect(chat.log).to_contain_text("office, whose owner, bob, could read it")
        assert len(model.requests) == asked
        await chat.button(choice).click()
        await runs_on(place)
    await complain()
    await runs_on("office of bob")
    assert len(list(office.claw.paths.state.rglob("*note.txt"))) == 3

    await page.evaluate("location.hash = '#/control/nodes'")
    always = page.get_by_role("region", name="Always when it matches")
    await expect(always).to_contain_text("office of bob")
    await chat.button("Ask me again").click()
    await expect(always).to_have_count(0)

    await laptop.claw.aclose()
    await expect(page.get_by_role("region", name="laptop")).to_have_count(0)
    await page.go_back()
    await complain()
    await expect(chat.button("Use mine")).to_be_disabled()
    await complain("what did my doctor mean?")
    await expect(chat.log).to_contain_text("None of your own nodes is online. Start one")
