import asyncio
import random

import pytest

from openclaw import MESSAGING, Address, Upload
from openclaw_testkit import Answer


@pytest.fixture
async def send(bot, telegram):
    telegram.open_chat(11)
    await bot.start()
    keys = iter(range(10**6))

    def send(text, *files, to="11", thread=None):
        address = Address(channel="telegram", to=to, thread_id=thread)
        return bot.host.services[MESSAGING].send(address, text, key=str(next(keys)), files=files)

    return send


async def test_markdown_becomes_entities(send, telegram):
    await send(
        "😀 **a _b_** ~~c~~ `<d>` [e `f`](https://example.com/?a=1&b=2)\n\n> g\n\n```py\nh\n```"
    )
    [sent] = telegram.sent
    kinds = ("bold", "italic", "strikethrough", "code", "text_link", "blockquote", "pre")
    assert [sent.marked(k) for k in kinds] == [
        ["a b"],
        ["b"],
        ["c"],
        ["<d>"],
        ["e f"],
        ["g"],
        ["h"],
    ]
    assert [e["url"] for e in sent.entities if "url" in e] == ["https://example.com/?a=1&b=2"]


async def test_any_markdown_is_taken_at_the_first_try_and_notifies_nobody(send, telegram):
    bits = ["**", "_", "`", "```\n", "~~", "<b>", "&amp;", "&", "[", '](https://a.b/")', "\n> "]
    bits += ["@alice", "@", "bobby", " ", " ", "\n", "😀", "<"]
    dice = random.Random(4)
    for _ in range(60):
        await send("x " + "".join(dice.choices(bits, k=25)))
    assert len(telegram.sent) == [method for method, _ in telegram.calls].count("sendMessage") == 60
    assert not [each.text for each in telegram.sent if each.marked("mention")]


async def test_addresses_keep_their_at_signs(send, telegram):
    await send("ann@example.com https://example.com/@anna @alice")
    assert telegram.sent[0].marked("code") == ["@alice"]


async def test_the_limit_counts_text_and_not_tags(send, telegram):
    await send("**" + "<&" * 2047 + "ab**")
    assert [len(each.text) for each in telegram.sent] == [4096]


async def test_refused_markup_goes_once_more_as_plain_text(send, telegram):
    telegram.refuse("sendMessage", 400, "Bad Request: can't parse entities: Unexpected end tag")
    text = "😀 Ann <ann@example.com>, @alice, a_b_c and **unclosed"
    assert (await send(text)).state == "sent"
    tries = [params for method, params in telegram.calls if method == "sendMessage"]
    assert [each.get("parse_mode") for each in tries] == ["HTML", None]
    assert [(each.text, each.marked("mention")) for each in telegram.sent] == [(text, [])]


async def test_the_general_topic_is_never_named(send, telegram):
    telegram.open_chat(-1001)
    assert (await send("hello", to="-1001", thread="1")).state == "sent"
    assert "thread not found" in (await send("hello", to="-1001", thread="7")).error


async def test_what_can_never_arrive_fails_at_once_with_the_cause(send, telegram):
    assert "Chat not found" in (await send("hello", to="999")).error
    telegram.refuse("sendMessage", 403, "Forbidden: bot was blocked by the user")
    assert "blocked" in (await send("hello")).error


async def test_a_picture_goes_as_a_photo_or_else_as_a_file(send, telegram):
    files = [Upload("a.png", "image/png", b"\x89PNG fine"), Upload("é 图.png", "image/png", b"odd")]
    await send("", *files)
    assert [(e.file, e.is_photo) for e in telegram.sent] == [(files[0], True), (files[1], False)]


async def test_a_reply_is_previewed_by_default_in_one_message(bot, telegram, model):
    hold = asyncio.Event()
    model.add(Answer("All of it.", hold=hold), "next")
    await bot.start()
    telegram.say(11, "one")
    draft = await telegram.until_text("All of it.")
    hold.set()
    telegram.say(11, "two")
    await telegram.until_text("next")
    assert telegram.sent[:-1] == [draft]
    assert "editMessageText" in [method for method, _ in telegram.calls]


async def test_a_button_answers_an_approval(bot, telegram, model, claw):
    model.add(Answer(calls=[("exec", {"command": "echo made > proof.txt"})]), "done")
    await bot.start()
    telegram.say(11, "make it")
    question = await telegram.until_text("May I run this?")
    assert not (claw.workspace / "proof.txt").exists()
    telegram.press(11, question, "Allow once")
    await telegram.until_text("done")
    await telegram.until(lambda: not question.buttons)
    assert (claw.workspace / "proof.txt").exists()
    assert "answerCallbackQuery" in [method for method, _ in telegram.calls]


@pytest.mark.parametrize(
    ("key", "value"),
    [("botToken", "my/secret token"), ("proxy", "user:secret@host"), ("apiRoot", "localhost")],
)
async def test_a_wrong_value_is_named_and_not_repeated(claw, key, value):
    result = await claw.run("config", "set", f"channels.telegram.{key}", value)
    assert result.code and f"{key}: expected" in result.stderr and "secret" not in result.stderr
