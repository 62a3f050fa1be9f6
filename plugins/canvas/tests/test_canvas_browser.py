import io
import wave
from pathlib import Path

import pytest

from openclaw_testkit import Answer

expect = pytest.importorskip("playwright.async_api").expect

GALLERY = Path(__file__).with_name("gallery.jsonl").read_text("utf-8")
LOGO = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8"><path d="M0 0h8v8H0"/></svg>'


def silence():
    with wave.open(buffer := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(32000))
    return buffer.getvalue()


async def test_a_page_opens_beside_the_chat_and_follows_the_agents_edits(canvas, web, model):
    page = await canvas.chat_page(web)
    canvas.write("app.js", "out.textContent = (await (await fetch('data.json')).json()).n")
    canvas.write("data.json", '{"n": "one"}')
    html = '<!doctype html><h1 id="out"></h1><script type="module" src="app.js"></script>'
    await canvas.tool("present", html=html)
    shown = page.frame_locator(".canvas-panel iframe").frame_locator("iframe")
    await expect(shown.get_by_role("heading")).to_have_text("one")

    edit = {"path": "canvas/data.json", "content": '{"n": "二"}'}
    model.add(Answer(calls=[("write", edit)]), "Changed.")
    await canvas.client.ask("Change it.")
    await expect(shown.get_by_role("heading")).to_have_text("二")

    await page.reload()
    await expect(shown.get_by_role("heading")).to_have_text("二")
    async with page.context.expect_page() as opened:
        await page.get_by_role("link", name="Open in a new tab").click()
    tab = await opened.value
    await expect(tab.frame_locator("iframe").get_by_role("heading")).to_have_text("二")
    await canvas.tool("hide")
    await expect(page.locator(".canvas-panel")).to_be_hidden()


async def test_a_button_beside_the_chat_is_answered_in_the_chat(canvas, web, form):
    page = await canvas.chat_page(web)
    await canvas.push(form)
    stage = page.frame_locator(".canvas-panel iframe")
    await stage.get_by_label("Name").press_sequentially("Ann Lee")
    heard = await canvas.next_action()
    await stage.get_by_role("button", name="Greet").dblclick()
    assert (await heard())["context"] == {"name": "Ann Lee"}
    await expect(page.get_by_text("Noted.").first).to_be_visible()
    history = await canvas.client.call("chat.history", sessionKey="main")
    assert str(history).count("[Canvas] greet") == 1
    await page.reload()
    await expect(stage.get_by_label("Name")).to_have_value("Ann Lee")


async def test_every_component_works_by_keyboard(canvas, web):
    canvas.write("logo.svg", LOGO)
    canvas.write("guide.wav", silence())
    assert "Shown" in await canvas.tool("a2ui_push", jsonl=GALLERY)
    page = await web.blank(timezone_id="America/Lima")
    await page.goto(canvas.origin + (await canvas.link())["base"] + "/__openclaw__/a2ui/")
    await expect(page.get_by_role("heading", level=1)).to_have_text("A weekend in 杭州")
    await expect(page.get_by_role("img", name="Logo")).not_to_have_js_property("naturalWidth", 0)
    await expect(page.get_by_role("img", name="location on")).to_be_visible()
    await expect(page.locator("strong")).to_have_text("who is coming")
    await expect(page.get_by_label("Date")).to_have_value("2031-05-04")

    await page.get_by_label("Name").focus()
    for key in [*"Ann", "Tab", *"12", "Tab"]:
        await page.keyboard.press(key)
    await expect(page.locator(".caption")).to_have_text("Ann")
    await expect(page.get_by_label("Postcode")).to_have_attribute("aria-invalid", "true")
    await page.get_by_label("Date").fill("2031-06-07")
    await page.get_by_role("slider", name="Budget").press("ArrowRight")
    for label in ("Single", "Double", "Parking", "Spa", "Breakfast"):
        await page.get_by_label(label).press("Space")
    await expect(page.get_by_label("Bicycle")).to_be_disabled()
    await page.get_by_label("Filter").fill("SP")
    await expect(page.get_by_label("Parking")).to_be_hidden()

    await page.get_by_role("button", name="Terms").press("Enter")
    await expect(page.get_by_role("dialog", name="Terms")).to_contain_text("No pets")
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("button", name="Terms")).to_be_focused()
    heard = await canvas.next_action()
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    entered = {"name": "Ann", "day": "2031-06-07", "budget": 121, "breakfast": True}
    entered |= {"room": ["2"], "extras": ["car", "spa"]}
    assert (await heard())["context"] == {"form": entered, "nights": 2}

    await page.get_by_role("tab", name="Booking").press("ArrowRight")
    heard = await canvas.next_action()
    await page.get_by_role("listitem").last.get_by_role("button").press("Enter")
    assert (await heard())["context"] == {"hotel": "Tea House"}
    await page.get_by_role("tab", name="Hotels").press("End")
    for player in ("audio", "video"):
        await expect(page.locator(player)).to_have_js_property("duration", 2)


async def test_the_view_waits_for_a_page_and_offers_both_kinds_in_chinese(canvas, web, form):
    page = await web.blank(locale="zh-CN")
    await page.goto(canvas.origin + (await canvas.link())["view"])
    await expect(page.get_by_role("heading")).to_have_text("暂无内容")
    source = "<!doctype html><h1>你好 {}</h1>"
    saved = {
        "utf-8": source,
        "utf-8-sig": source,
        "utf-16": source,
        "gbk": source.replace("<h1>", "<meta charset=gbk>\r\n<h1>"),
    }
    for encoding, text in saved.items():
        canvas.write("index.html", text.format(encoding).encode(encoding))
        heading = page.frame_locator("iframe").get_by_role("heading")
        await expect(heading).to_have_text(f"你好 {encoding}")
        assert await heading.evaluate("() => document.compatMode") == "CSS1Compat"
    await canvas.push(form)
    await expect(page.get_by_label("Name")).to_be_visible()
    await page.get_by_role("button", name="页面").click()
    await expect(heading).to_be_visible()
    await canvas.claw.aclose()
    await expect(page.get_by_role("status")).to_contain_text("已过期")


async def test_on_a_phone_the_canvas_gives_way_to_an_approval(canvas, web, model, form):
    page = await canvas.chat_page(web, viewport={"width": 390, "height": 760})
    await canvas.push(form)
    name = page.frame_locator(".canvas-panel iframe").get_by_label("Name")
    await name.fill("Ann")
    model.add(Answer(calls=[("exec", {"command": "touch made"})]), "Very well.")
    await canvas.client.call("chat.send", sessionKey="main", message="go", idempotencyKey="go")
    await page.get_by_role("button", name="Deny").click()
    await page.emulate_media(color_scheme="dark")
    await expect(name).to_be_visible()
    await expect(name).to_have_value("Ann")


async def test_a_missing_picture_leaves_its_neighbours_room(canvas, web):
    await canvas.tool("a2ui_push", jsonl=GALLERY)
    page = await web.blank(viewport={"width": 390, "height": 760})
    await page.goto(canvas.origin + (await canvas.link())["view"])
    absent = await page.locator(".absent").first.bounding_box()
    heading = await page.get_by_role("heading", level=1).bounding_box()
    assert heading["width"] > absent["width"]
