"""What a message holds beside its text."""

from openclaw import Upload
from openclaw_testkit import eventually

WHEN = "2020-01-01T00:00:00+00:00"


async def test_a_poll_and_a_new_type_come_in_and_a_notice_does_not(discord, connect):
    account = await connect()
    answers = [{"answer_id": n, "poll_media": {"text": text}} for n, text in enumerate("ab", 1)]
    poll = {"question": {"text": "Tea?"}, "answers": answers, "expiry": WHEN, "layout_type": 1}
    await discord.say("", type=6)  # A pin.
    await discord.say("", poll=poll | {"allow_multiselect": False})
    await discord.say("", activity={"type": 3, "party_id": "spotify:1"})
    await discord.say("newer", type=200)
    voted, invited, _ = await account.until("newer")
    assert voted.text == "[Poll: Tea? a / b]" and invited.unread


async def test_a_forward_with_no_comment_is_answered_with_all_it_shows(claw, model, discord):
    layout = {"type": 17, "components": [{"type": 10, "content": "in a container"}]}
    card = {"title": "Build", "fields": [{"name": "State", "value": "red"}]}
    file = discord.attachment(Upload("log.pdf", "application/pdf", b"%PDF"))
    shown = {"type": 0, "content": "/new", "embeds": [card], "components": [layout]}
    shown |= {"attachments": [file], "timestamp": WHEN, "edited_timestamp": None}
    reference = {"type": 1, "channel_id": discord.group, "message_id": discord.new_id()}
    keys = {**discord.config, "allowFrom": [discord.owner]}
    await claw.start(model.config, {"channels": {"discord": keys}})
    await eventually(lambda: discord.write)
    await discord.say("", message_reference=reference, message_snapshots=[{"message": shown}])
    last = (await model.wait_for(1)).last
    assert r"/new\nin a container\nBuild\nState: red" in last and "log.pdf" in last


async def test_a_thread_quotes_the_message_that_it_hangs_from_once(discord, connect):
    account = await connect()
    file = discord.attachment(Upload("a.png", "image/png", b"picture"))
    await discord.say("my cat", chat=discord.group, id=discord.thread, attachments=[file])
    for text in ("which breed?", "sure?"):
        await discord.say(f"<@{discord.bot}> {text}", chat=discord.thread)
    *_, first, second = await account.until("sure?")
    assert (first.quoted, second.quoted) == ("my cat", "")
    assert await first.quoted_files[0].fetch(100) == b"picture"
