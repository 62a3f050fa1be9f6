import asyncio

from playwright.async_api import expect

from openclaw_testkit import Answer
from openclaw_testkit.ports import free_port

SAID = ".bubble, .markdown"


async def test_a_reload_in_mid_reply_loses_nothing(chat, model):
    hold = asyncio.Event()
    search = [("memory_search", {"query": "tea"})]
    model.add(Answer("First 🍵", search), Answer("Second, so far", hold=hold), "Third")
    await chat.say("Begin")
    await expect(chat.log).to_contain_text("Second, so far")
    await chat.say("And then?")
    await expect(chat.log).to_contain_text("after the current step")
    await chat.field.fill("not sent yet")

    await chat.page.reload()
    said = ["Begin", "First 🍵", "Second, so far", "And then?"]
    await expect(chat.log.locator(SAID)).to_have_text(said)
    await expect(chat.log.locator(".tool")).to_have_count(1)
    await expect(chat.field).to_have_value("not sent yet")
    await expect(chat.button("Stop")).to_be_visible()
    hold.set()
    await expect(chat.button("Stop")).to_have_count(0)
    await expect(chat.log.locator(SAID)).to_have_text([*said, "Third"])


async def test_it_reconnects_to_a_restarted_gateway_and_sends_what_waited(
    claw, model, web, as_chat
):
    claw.configure(model.config)
    claw.env["OPENCLAW_GATEWAY_PORT"] = str(free_port())
    daemon = await claw.up()
    chat = as_chat(await web.open())
    model.add(Answer("Cut o", hold=asyncio.Event()), "Whole again", "Got it")
    await chat.say("One")
    await expect(chat.replies).to_contain_text("Cut o")
    await daemon.kill()
    await expect(chat.page.get_by_text("Connection lost")).to_be_visible()
    await chat.say("Two")
    await expect(chat.log).to_contain_text("when the connection is back")

    await claw.up()
    await expect(chat.log.locator(SAID)).to_have_text(["One", "Whole again", "Two", "Got it"])
    await expect(chat.page.get_by_text("Connection lost")).to_have_count(0)
    await expect(chat.button("Stop")).to_have_count(0)


async def test_a_message_whose_answer_was_lost_runs_once(chat, socket, model, claw):
    socket.drops = lambda frame: True
    await chat.say("Only once")
    await claw.hooks.wait_for("agent_end")
    await socket.cut()
    socket.drops, socket.is_up = lambda frame: False, True
    await expect(chat.log.locator(SAID)).to_have_text(["Only once", "ok"])
    await expect(chat.button("Stop")).to_have_count(0)
    assert len(model.requests) == 1


async def test_a_gap_in_seq_refreshes_the_page(chat, socket, claw):
    lost = asyncio.Event()

    def drops(frame):
        if frame.get("event") == "chat" and frame["payload"]["state"] == "final":
            lost.set()
        return frame["type"] == "event"  # Even a tick would show the gap too soon.

    socket.drops, client = drops, await claw.connect()
    await client.ask("Unseen")
    await lost.wait()
    await expect(chat.questions).to_have_count(0)
    socket.drops = lambda frame: False
    await client.ask("Elsewhere", sessionKey="other")
    await expect(chat.log.locator(SAID)).to_have_text(["Unseen", "ok"])


async def test_a_failed_attempt_is_taken_back(chat, model):
    model.add(Answer("A false start", break_off=True), Answer("Better", hold=asyncio.Event()))
    await chat.say("Go")
    await expect(chat.log.locator(SAID)).to_have_text(["Go", "Better"])


async def test_a_draft_is_the_same_under_either_name_of_its_conversation(chat, model):
    await chat.ask("Begin", "ok")
    await chat.field.fill("not sent yet")
    await chat.page.get_by_role("link", name="New chat").or_(chat.button("New chat")).click()
    await expect(chat.field).to_be_empty()
    await chat.page.get_by_role("link", name="Main chat").click()
    await expect(chat.field).to_have_value("not sent yet")
    await chat.field.press("Enter")
    await model.wait_for(2)
    await chat.page.evaluate("location.hash = ''")
    await chat.page.reload()
    await expect(chat.questions).to_have_text(["Begin", "not sent yet"])
    await expect(chat.field).to_be_empty()


async def test_closing_the_tab_asks_first_while_a_message_is_unsent(chat, socket):
    await socket.cut()
    await chat.field.click()
    await chat.say("Written in a tunnel")
    await expect(chat.log).to_contain_text("when the connection is back")
    async with chat.page.expect_event("dialog") as asked:
        await chat.page.close(run_before_unload=True)
    await (await asked.value).dismiss()
    socket.is_up = True
    await expect(chat.log.locator(SAID)).to_have_text(["Written in a tunnel", "ok"])
    async with chat.page.expect_event("close"):
        await chat.page.close(run_before_unload=True)
