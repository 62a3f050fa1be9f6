"""Each kind of message that the Bot API has reaches the model, or is known to be a notice."""

from base64 import b64decode

import pytest

from openclaw import MESSAGING, Address
from openclaw_testkit import picture

JPEG = b64decode(picture(kind="jpeg"))
OLD, NEW = -4001, -1001234567890


def paragraph(*text):
    return {"type": "paragraph", "text": list(text)}


LINK = {"type": "url", "text": {"type": "bold", "text": "plan"}, "url": "https://e.org/p"}
ITEM = {"label": "1.", "blocks": [paragraph("pack")], "has_checkbox": True, "is_checked": True}
BLOCKS = [
    {"type": "heading", "text": "Trip", "size": 2},
    paragraph("See the ", LINK, {"type": "custom_emoji", "alternative_text": "🙂"}),
    {"type": "list", "items": [ITEM]},
    {"type": "table", "cells": [[{"text": "Oslo"}, {}], [{"text": "a"}, {"text": "b"}]]},
    {"type": "pre", "text": "x = 1", "language": "python"},
    {"type": "blockquote", "blocks": [paragraph("go")], "credit": "Ann"},
    {"type": "details", "summary": "More", "blocks": [paragraph("hidden")]},
    {"type": "mathematical_expression", "expression": "x^2"},
    {"type": "map", "location": {"latitude": 1.5, "longitude": 2}, "caption": {"text": "here"}},
    {"type": "newer", "text": "still read"},
]
RICH = """\
## Trip
See the plan (https://e.org/p)🙂
1. [x] pack
| Oslo |  |
| a | b |
```python
x = 1
```
> go
> Ann
More
hidden
x^2
[Location: 1.5, 2]
here
still read"""
TASKS = [{"id": 1, "text": "milk", "completion_date": 5}, {"id": 2, "text": "eggs"}]
ORIGIN = {"type": "hidden_user", "date": 1, "sender_user_name": "Eve"}
KINDS = [
    ({"rich_message": {"blocks": BLOCKS}}, RICH),
    (
        {"rich_message": {"blocks": [paragraph("/new")]}, "forward_origin": ORIGIN},
        "[Forwarded] /new",
    ),
    ({"checklist": {"title": "Shop", "tasks": TASKS}}, "[Checklist: Shop]\n[x] milk\n[ ] eggs"),
    ({"dice": {"emoji": "🎲", "value": 4}}, "[Dice: 🎲 4]"),
    ({"poll": {"question": "Tea?", "options": [{"text": "a"}, {"text": "b"}]}}, "Tea? a / b]"),
    ({"contact": {"first_name": "A", "last_name": "B", "phone_number": "+1"}}, "A B, +1]"),
    ({"story": {"chat": {"id": 5, "type": "private"}, "id": 1}}, '["story"]'),
    ({"paid_media": {"star_count": 1, "paid_media": []}, "caption": "look"}, '["paid media"]'),
    ({"text": "nice", "reply_to_story": {"id": 1}}, '["quoted story"]'),
    ({"photo": [{}], "caption": "malformed"}, "could not be read"),
]


async def test_each_kind_is_read_or_named_and_no_notice_is_answered(bot, telegram, model):
    await bot.start()
    telegram.say(11, message_auto_delete_timer_changed={"message_auto_delete_time": 60})
    telegram.say(11, pinned_message=telegram.message(11, "pinned"))
    for number, (fields, shown) in enumerate(KINDS, 1):
        telegram.say(11, **fields)
        assert shown in (await model.wait_for(number)).last


async def test_a_rich_message_names_the_bot_and_brings_its_pictures(bot, telegram, model):
    name = {"type": "mention", "text": "@claw_bot", "username": "claw_bot"}
    photo = {"type": "photo", "photo": [telegram.file(JPEG, width=9, height=9)]}
    blocks = [paragraph("ask ", name), {"type": "collage", "blocks": [photo]}]
    await bot.start()
    telegram.say(11, chat=NEW, rich_message={"blocks": blocks})
    assert b"image_url" in (await model.wait_for(1)).raw


@pytest.mark.parametrize("field", ["reply_to_message", "external_reply"])
async def test_a_reply_to_a_photo_shows_the_photo(bot, telegram, model, field):
    sizes = [telegram.file(JPEG, width=9, height=9)]
    quoted = telegram.message(11, photo=sizes)
    await bot.start()
    other_chat = {"origin": ORIGIN, "photo": sizes}
    telegram.say(11, "what is it?", **{field: quoted if "message" in field else other_chat})
    assert b"image_url" in (await model.wait_for(1)).raw


@pytest.mark.parametrize(("first", "between"), [("a" * 4096, ""), ("a" * 2100, "\n")], ids=len)
async def test_a_paste_is_joined_as_it_was_cut(bot, telegram, model, clock, first, between):
    await bot.start(clock=clock)
    telegram.say(11, first)
    telegram.say(11, "b")
    assert f"{first}{between}b" in (await model.wait_for(1)).last


async def test_a_group_goes_on_as_a_supergroup(bot, telegram, model):
    model.add("one", "two", "three", "four")
    await bot.start(groupPolicy="allowlist", groups={str(OLD): {"requireMention": False}})
    first = telegram.say(22, "about apples", chat=OLD)
    await telegram.until_text("one")
    telegram.migrate(OLD, NEW)
    # A supergroup numbers its messages afresh.
    telegram.say(22, "and pears?", chat=NEW, message_id=first["message_id"])
    assert (await telegram.until_text("two")).chat == NEW
    assert b"apples" in model.requests[1].raw

    await bot.host.stop()
    bot.claw.config["channels"]["telegram"]["groups"] = {str(NEW): {"requireMention": False}}
    await bot.start()
    telegram.say(22, "listed by its new id", chat=NEW)
    assert (await telegram.until_text("three")).chat == NEW
    assert b"apples" in model.requests[2].raw


@pytest.mark.parametrize("noticed_by", ["a message", "a send"])
async def test_a_change_to_a_supergroup_that_was_missed(bot, telegram, noticed_by):
    telegram.migrate(OLD, NEW)
    telegram.unconfirmed.clear()
    await bot.start(groupPolicy="allowlist", groups={str(OLD): {}})
    if noticed_by == "a send":
        to = Address(channel="telegram", to=str(OLD))
        assert not (await bot.host.services[MESSAGING].send(to, "news", key="k")).error
    telegram.say(22, "@claw_bot hello", chat=NEW)
    await telegram.until_text("ok")
    assert {each.chat for each in telegram.sent} == {NEW}
