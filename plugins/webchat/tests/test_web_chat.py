import asyncio
import base64

from playwright.async_api import expect

from openclaw_testkit import Answer, Failure

PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


async def test_a_streamed_reply_with_a_tool_and_an_approval(chat, model):
    hold = asyncio.Event()
    model.add(
        Answer("Let me **see**.", [("exec", {"command": "echo wal''nut"})], thinking="Hmm, nuts"),
        Answer("Found it:\n\n```python\nreturn 1\n```\n\nThat is all", hold=hold),
    )
    await chat.say("Look it up")
    approval = chat.page.get_by_role("region", name="Approval needed")
    await expect(approval).to_contain_text("echo wal''nut")
    await expect(chat.log.locator(".markdown strong")).to_have_text("see")
    await approval.get_by_role("button", name="Allow once").press("Enter")
    await expect(chat.field).to_be_focused()

    await expect(chat.log.locator("[aria-busy=true] .hljs-keyword")).to_have_text("return")
    await expect(approval).to_have_count(0)
    await chat.log.locator("summary", has_text="exec").click()
    await expect(chat.log.locator(".tool pre").last).to_contain_text("walnut")
    hold.set()
    await expect(chat.page.locator("[aria-live=polite]")).to_contain_text("That is all")
    await expect(chat.button("Stop")).to_have_count(0)
    await expect(chat.log.locator(".markdown > p")).to_have_text(
        ["Let me see.", "Found it:", "That is all"]
    )
    await expect(chat.questions).to_have_text(["Look it up"])
    await chat.log.get_by_text("Reasoning").click()
    await expect(chat.log.locator(".reasoning")).to_contain_text("Hmm, nuts")


async def test_an_approval_shows_hidden_characters_and_can_be_denied_anywhere(chat, model, claw):
    model.add(Answer(calls=[("exec", {"command": "touch made #\u202etxt"})]), "As you wish")
    await chat.say("go")
    await model.wait_for(1)
    await chat.page.get_by_role("link", name="Control").click()
    await chat.page.reload()
    await expect(chat.page.locator(".approval pre")).to_contain_text("202e")
    await chat.button("Deny").click()
    await chat.page.get_by_role("link", name="Back to chat").click()
    await expect(chat.log).to_contain_text("As you wish")
    await expect(chat.log.locator(".tool")).to_contain_text("Failed")
    assert not (claw.workspace / "made").exists()


async def test_stopping_keeps_what_was_written(chat, model):
    model.add(Answer("Half a thought", hold=asyncio.Event()))
    await chat.say("Think")
    await expect(chat.replies).to_contain_text("Half a thought")
    await chat.button("Stop").click()
    await expect(chat.log.get_by_text("Stopped.")).to_have_count(1)
    await expect(chat.log.locator(".markdown")).to_have_text(["Half a thought"])
    await expect(chat.button("Stop")).to_have_count(0)


async def test_a_message_steers_the_run_and_takes_its_place_in_it(chat, model):
    hold = asyncio.Event()
    model.add(Answer("Looking", [("memory_search", {"query": "tea"})], hold=hold), "Coffee it is")
    await chat.say("Find tea")
    await expect(chat.replies).to_contain_text("Looking")
    await chat.say("No, coffee")
    await expect(chat.questions.last).to_contain_text("after the current step")
    hold.set()
    await expect(chat.button("Stop")).to_have_count(0)
    await expect(chat.log.locator(".bubble, .markdown")).to_have_text(
        ["Find tea", "Looking", "No, coffee", "Coffee it is"]
    )
    assert "No, coffee" in model.requests[1].last and len(model.requests) == 2


async def test_reasoning_streams_when_asked_for(chat, model):
    hold = asyncio.Event()
    model.add(Answer("Yes", thinking="Weighing it up", hold=hold))
    await chat.button("Show reasoning as it happens").click()
    await chat.page.locator("[aria-pressed=true]").wait_for()
    await chat.say("Well?")
    await chat.log.get_by_text("Reasoning").click()
    await expect(chat.log).to_contain_text("Weighing it up")
    hold.set()
    await chat.log.locator(".actions").wait_for()
    await expect(chat.log.locator(".reply > .markdown")).to_have_text(["Yes"])


async def test_files_are_pasted_dropped_and_chosen(chat, model, claw):
    await chat.give("paste", "pasted.txt", "one")
    await chat.give("drop", "落.txt", "two")
    await chat.give("drop", "mistake.txt", "three")
    picture = {"name": "dot.png", "mimeType": "image/png", "buffer": base64.b64decode(PNG)}
    await chat.page.locator("input[type=file]").set_input_files(picture)
    await chat.button("Remove mistake.txt").click()
    await chat.ask("See these", "ok")
    await expect(chat.log.locator(".chip bdi")).to_have_text(["pasted.txt", "落.txt", "dot.png"])
    saved = {file.name: file.read_bytes() for file in claw.workspace.glob("attachments/*/*")}
    assert saved == {"1-pasted.txt": b"one", "2-落.txt": b"two", "3-dot.png": picture["buffer"]}
    await expect(chat.log.locator(".bubble")).to_have_text("See these")
    assert model.requests[0].messages[-1].images == [PNG]


async def test_a_large_file_is_uploaded_and_too_large_a_one_refused(chat, claw, tmp_path):
    chooser, file = chat.page.locator("input[type=file]"), tmp_path / "film.bin"
    file.write_bytes(bytes(26 * 2**20))
    await chooser.set_input_files(file)
    await expect(chat.page.get_by_role("alert")).to_contain_text("25 MB at most")
    file.write_bytes(bytes(20 * 2**20))
    await chooser.set_input_files(file)
    await chat.ask("Watch", "ok")
    [saved] = claw.workspace.glob("attachments/*/*")
    assert saved.stat().st_size == 20 * 2**20


async def test_slash_commands_are_completed_and_their_answers_stay(chat, model):
    await chat.field.fill("/st")
    await expect(chat.page.get_by_role("listbox").locator("code")).to_have_text(
        ["/status", "/stop"]
    )
    for key in ("ArrowDown", "ArrowUp", "Tab"):
        await chat.field.press(key)
    await expect(chat.field).to_have_value("/status ")
    await chat.field.press("Enter")
    await expect(chat.replies).to_contain_text("scripted/test")
    await chat.ask("hello", "ok")
    await expect(chat.questions).to_have_text(["/status", "hello"])
    await chat.say("/new")
    await expect(chat.log).not_to_contain_text("hello")
    assert len(model.requests) == 1


async def test_enter_does_not_send_while_composing(host, web, model, as_chat):
    chat = as_chat(await web.open(locale="zh-CN"), "消息")
    keyboard = await chat.page.context.new_cdp_session(chat.page)
    await chat.field.focus()
    await keyboard.send(
        "Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5}
    )
    enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
    await keyboard.send("Input.dispatchKeyEvent", enter)
    await keyboard.send("Input.insertText", {"text": "你好"})
    # As Safari sends it: after the composition has ended.
    await keyboard.send("Input.dispatchKeyEvent", enter | {"windowsVirtualKeyCode": 229})
    await chat.field.press("Shift+Enter")
    await chat.page.keyboard.type("x")
    model.add("**注意：**这是粗体")
    await chat.field.press("Enter")
    await expect(chat.log.locator("strong")).to_have_text("注意：")
    assert [request.last[-4:] for request in model.requests] == ["你好\nx"]


async def test_the_agent_and_model_pickers(claw, model, web, as_chat):
    agents = {"agents": {"list": [{"id": "main"}, {"id": "work", "name": "Work"}]}}
    await claw.start(model.config, agents)
    chat = as_chat(await web.open())
    await chat.field.fill("half written")
    await chat.page.get_by_label("Agent").select_option("Work")
    await chat.page.wait_for_url("**/chat/agent:work:*")
    await expect(chat.field).to_have_value("half written")
    picker = chat.page.get_by_label("Model")
    for choice, shown in (("scripted/other", "other"), ("", "test")):
        model.add(f"from {shown}")
        await picker.select_option(choice)
        await expect(chat.page.get_by_title("Model").locator("span")).to_have_text(shown)
        await chat.ask("who?", f"from {shown}")
    assert [request.model for request in model.requests] == ["other", "test"]


async def test_conversations_are_listed_renamed_found_and_deleted(chat, claw):
    listed = chat.page.get_by_role("list", name="Conversations").get_by_role("link")
    await (await claw.connect()).ask("from the terminal")
    await expect(chat.questions).to_have_text(["from the terminal"])
    await chat.button("New chat").click()
    await chat.page.locator(".welcome").wait_for()
    await chat.ask("Plan the trip", "ok")
    await expect(listed).to_contain_text(["Plan the trip", "Main chat"])
    await chat.button("Rename").click()
    await chat.page.get_by_label("Name", exact=True).fill("Lisbon")
    await chat.button("Save").click()
    await expect(chat.page).to_have_title("Lisbon · OpenClaw")
    await chat.page.get_by_role("searchbox").fill("lisb")
    await expect(listed).to_have_count(1)
    await chat.page.get_by_role("searchbox").clear()
    await chat.button("Delete").click()
    await chat.page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    await expect(listed).to_have_count(1)
    await expect(chat.questions).to_have_text(["from the terminal"])
    await (await claw.connect()).call("sessions.reset", key="main")
    await expect(chat.questions).to_have_count(0)


async def test_a_failed_run_says_why_once(chat, model):
    model.add(Failure(400, "no such luck"))
    await chat.ask("hi", "no such luck")
    await expect(chat.button("Stop")).to_have_count(0)
    await expect(chat.log.get_by_text("no such luck")).to_have_count(1)


async def test_with_no_model_it_says_what_to_do(claw, web):
    await claw.start()
    page = await web.open()
    await expect(page.locator(".notice", has_text="No model is set")).to_contain_text("claw setup")


async def test_earlier_messages_come_as_one_scrolls_up(claw, host, model, web, as_chat):
    client = await claw.connect()
    for number in range(70):
        await client.ask(f"question {number}")
    chat = as_chat(await web.open())
    await expect(chat.questions.last).to_be_in_viewport()
    for count, top in ((30, 40), (60, 10)):
        await expect(chat.questions).to_have_count(count)
        await chat.log.evaluate("(log) => { log.scrollTop = 0; }")
        await expect(chat.questions).not_to_have_count(count)
        await expect(chat.log.get_by_text(f"question {top}", exact=True)).to_be_in_viewport()
    await expect(chat.questions).to_have_text([f"question {number}" for number in range(70)])
    await expect(chat.button("Earlier messages")).to_have_count(0)

    await client.ask("news")  # It must not pull the reader away.
    await expect(chat.questions).to_have_count(71)
    await expect(chat.log.get_by_text("question 10", exact=True)).to_be_in_viewport()
    await chat.button("Go to the latest message").click()
    await expect(chat.questions.last).to_be_in_viewport()


async def test_on_a_phone_nothing_overflows_and_the_list_is_a_drawer(host, model, web, as_chat):
    chat = as_chat(await web.open(**PHONE))
    model.add(f"```\n{'wide ' * 80}\n```\n\n{'x' * 300}\n\n" + "|a" * 40 + "|\n" + "|-" * 40 + "|")
    await chat.field.fill("y" * 200)
    await chat.button("Send").tap()
    await chat.log.locator(".actions").wait_for()
    for box in (chat.log, chat.page.locator("html"), chat.replies):
        assert await box.evaluate("(box) => box.scrollWidth") <= 390
    await expect(chat.button("New chat")).to_be_hidden()
    await chat.button("Menu").tap()
    await expect(chat.page.get_by_role("navigation")).to_be_focused()
    await chat.page.keyboard.press("Escape")
    await expect(chat.button("Menu")).to_be_focused()


async def test_language_and_theme_follow_the_browser_until_chosen(host, web):
    page = await web.open(locale="zh-CN", color_scheme="dark")
    root = page.locator("html")
    await expect(root).to_have_attribute("lang", "zh-Hans")
    await expect(page.locator("body")).to_have_css("background-color", "rgb(27, 26, 25)")
    await page.get_by_role("button", name="浅色主题").click()
    await page.get_by_role("button", name="English").click()
    await page.get_by_role("button", name="New chat").wait_for()
    await page.reload()
    await page.get_by_role("button", name="Dark theme").wait_for()
    await expect(page.locator("body")).to_have_css("background-color", "rgb(253, 252, 250)")
