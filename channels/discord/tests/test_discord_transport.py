import asyncio
import threading

import pytest

from openclaw import Address, Button, ChannelError, Post, Upload
from openclaw_channel_discord import catch_up
from openclaw_testkit import eventually

PDF = Upload("plan.pdf", "application/pdf", b"%PDF \x00\xff")


def texts(messages):
    return list(dict.fromkeys(message.text for message in messages))


async def failure(account):
    with pytest.raises(ChannelError) as caught:
        await account.task
    return caught.value


async def test_a_resume_replays_the_gap(discord, connect):
    account = await connect()
    await discord.cut(4000)
    await discord.say("meanwhile")
    await account.until("meanwhile")
    await eventually(lambda: discord.write)
    assert discord.opened == ["identify", "resume"]


async def test_refused_resumes_slow_down_and_then_give_way_to_an_identify(discord, connect, clock):
    account = await connect(allowFrom=[discord.owner])
    await discord.say("before")
    await account.until("before")
    discord.resume_close_code = 4000
    await discord.cut(4000)
    await discord.say("meanwhile")
    for count, pause in enumerate((1, 3), 1):
        await eventually(lambda count=count: discord.opened.count("resume") == count)
        beats = account.beats
        await clock.expire(pause)
    assert (await failure(account)).kind == "temporary" and account.beats == beats
    await (await connect()).until("meanwhile")
    assert discord.opened == ["identify", "resume", "resume", "resume", "identify"]


async def test_heartbeats_keep_it_alive_and_stop_with_it(discord, connect):
    discord.heartbeat_ms = 50
    account = await connect()
    await eventually(lambda: account.beats > 5)
    await account.stop()
    await eventually(lambda: not any("keep-alive" in each.name for each in threading.enumerate()))


async def test_a_wrong_token_is_final(connect):
    account = await connect(token="revoked")
    error = await failure(account)
    assert error.kind == "permanent" and "token" in str(error) and not account.beats


async def test_the_last_sessions_of_the_day_are_not_spent(discord, connect):
    discord.sessions_left = 3
    error = await failure(await connect())
    assert (error.kind, error.retry_after, discord.opened) == ("temporary", 60, [])


async def test_what_was_missed_is_fetched_in_order_and_nothing_older(discord, connect, clock):
    await discord.say("before the first start", chat=discord.group, id=discord.new_id(60))
    account = await connect()
    await discord.say("seen", discord.stranger)
    await account.until("seen")
    await account.stop()
    for number in range(120):
        await discord.say(f"direct {number}", discord.stranger)
    await discord.say("first ever")
    await discord.say("in a new thread", chat=discord.thread)
    await discord.say("out of reach", chat=discord.locked)
    await discord.say("in the channel", chat=discord.group)
    await clock.advance(600)
    account = await connect(allowFrom=[f"user:{discord.owner}", "123", "*"])
    await account.until("in a new thread")
    await discord.say("live", chat=discord.group)
    found = {message.text: message for message in await account.until("live")}
    assert [text for text in found if "direct" in text] == [f"direct {n}" for n in range(120)]
    others = {text for text in found if "direct" not in text} - {"seen", "live"}
    assert others == {"first ever", "in a new thread", "in the channel"}
    late = found["in a new thread"]
    assert (late.chat_id, late.thread_id) == (discord.group, discord.thread)
    assert (late.roles, late.guild_id, late.is_backlog) == ((discord.staff,), discord.guild, True)
    assert found["direct 0"].chat_id == discord.stranger


async def test_catching_up_has_bounds(discord, connect, clock, monkeypatch, caplog):
    monkeypatch.setattr(catch_up, "MAX_MESSAGES", 3)
    await (await connect()).stop()
    await discord.say("stale")
    await clock.advance(25 * 3600)
    for number in range(5):
        await discord.say(f"m{number}", chat=discord.group, id=discord.new_id(-7200 - number))
    account = await connect(allowFrom=[discord.owner])
    assert texts(await account.until("m4")) == ["m2", "m3", "m4"]
    assert "only the last 3" in caplog.text


async def test_what_could_not_be_stored_is_fetched_again(discord, connect):
    account = await connect()
    await discord.say("first", chat=discord.group)
    await account.until("first")

    async def receive(message):
        raise OSError("the disk is full")

    account.receive = receive
    await discord.say("keep me", discord.stranger)
    with pytest.raises(OSError, match="full"):
        await account.task
    await (await connect()).until("keep me")


async def test_damaged_marks_do_not_stop_it(discord, connect, tmp_path, caplog):
    (tmp_path / "marks.json").write_text("{")
    account = await connect()
    await discord.say("hello")
    await account.until("hello")
    assert "marks.json cannot be read" in caplog.text


@pytest.mark.parametrize("is_listed", [True, False])
async def test_a_thread_belongs_to_its_channel(discord, connect, is_listed):
    discord.lists_threads = is_listed
    account = await connect()
    text = f"<@&{discord.bot_role}> ask <@{discord.stranger}> or <@&{discord.staff}>, @everyone"
    await discord.say(text, chat=discord.thread)
    message = (await account.until("ask @Bob or @staff, @everyone"))[0]
    assert (message.chat_id, message.thread_id) == (discord.group, discord.thread)
    assert (message.kind, message.guild_id) == ("channel", discord.guild)
    assert (message.roles, message.is_mention) == ((discord.staff,), True)


async def test_a_reply_to_the_bot_is_a_mention(discord, connect):
    account = await connect()
    earlier = discord.messages[await account.send(discord.group, "at noon")]
    reference = {"message_id": earlier["id"], "channel_id": discord.group}
    more = {"type": 19, "message_reference": reference, "referenced_message": earlier}
    await discord.say("sure?", chat=discord.group, **more)
    message = (await account.until("sure?"))[0]
    assert (message.is_mention, message.quoted) == (True, "at noon")
    answer = await account.send(discord.group, "yes", reply_to_id=message.id)
    assert str(discord.messages[answer]["replies_to"]) == message.id


@pytest.mark.parametrize(("allowed", "heard"), [(False, []), (True, ["other bot"])])
async def test_bots_and_notices_are_left_out(discord, connect, allowed, heard):
    account = await connect(allowBots=allowed)
    await account.send(discord.group, "my own")
    await discord.say("other bot", discord.other_bot, discord.group)
    await discord.say("made a thread", chat=discord.group, type=18)
    await discord.say("person", chat=discord.group)
    assert texts(await account.until("person")) == [*heard, "person"]


@pytest.mark.parametrize("in_thread", [True, False])
async def test_a_press_is_acknowledged_once_it_is_received(discord, connect, in_thread):
    account = await connect()
    on_disk, presses = asyncio.Event(), []

    async def receive(message):
        presses.append(message)
        await on_disk.wait()

    account.receive = receive
    chat, thread = (discord.group, discord.thread) if in_thread else (discord.owner, None)
    buttons = [Button("Allow", "/approve 1 once"), Button("No" * 50, "/approve 1 deny")]
    await discord.press(await account.send(chat, "Run it?", thread, buttons=buttons), 1)
    [press] = await eventually(lambda: presses)
    assert (press.text, press.chat_id, press.thread_id) == ("/approve 1 deny", chat, thread)
    await account.transport.typing(Address(channel="discord", to=chat, thread_id=thread))
    assert discord.typing and list(discord.presses.values()) == [None]
    on_disk.set()
    await eventually(lambda: list(discord.presses.values()) == [6])


async def test_a_second_try_with_one_key_posts_once(discord, connect):
    account = await connect()
    first, second = [await account.send(discord.owner, "hi", key="k" * 60) for _ in range(2)]
    assert first == second and len(discord.posts()) == 1


async def test_an_edit_pings_nobody_and_a_delete_can_be_repeated(discord, connect):
    account = await connect()
    to = Address(channel="discord", to=discord.group, thread_id=discord.thread)
    key = await account.send(to.to, "draft", to.thread_id)
    await account.transport.edit(key, Post(to=to, key="k", text=discord.ping, is_markup=False))
    [post] = discord.posts()
    assert (post.chat, post.text, post.pings) == (discord.thread, discord.ping, False)
    for _ in range(2):
        await account.transport.delete(key, to)
    assert not discord.posts()


async def test_plain_text_that_outgrows_the_limit_when_escaped_goes_as_a_file(discord, connect):
    await (await connect()).send(discord.owner, "*" * 1500)
    assert discord.posts()[0].file.data == b"*" * 1500


async def test_refusals_say_what_to_do(discord, connect):
    account = await connect()

    async def refusal(*arguments, **more):
        with pytest.raises(ChannelError) as caught:
            await account.send(*arguments, **more)
        return caught.value

    assert "cannot see" in str(error := await refusal(discord.locked, "hi"))
    assert error.kind == "permanent"
    assert "not the id" in str(await refusal("#general", "hi"))
    big = PDF._replace(data=bytes(11 << 20))
    assert "too large" in str(await refusal(discord.group, file=big))
    discord.refuse_next_send(120)
    assert (await refusal(discord.group, "hi")).retry_after == 120


async def test_files_are_fetched_from_discord_alone_and_without_the_token(
    discord, other_discord, connect
):
    account = await connect()
    voice = discord.attachment(Upload("v.ogg", "audio/ogg", b"OggS"))
    voice |= {"duration_secs": 1.0, "waveform": "AA=="}
    await discord.say("look", attachments=[voice, other_discord.attachment(PDF)])
    ours, theirs = (await account.until("look"))[0].files
    assert ours.is_voice and await ours.fetch(100) == b"OggS"
    with pytest.raises(ChannelError, match="not stored in Discord"):
        await theirs.fetch(100)
    assert (discord.downloads, other_discord.downloads) == ([None], [])


async def test_a_message_that_the_library_cannot_read_is_still_told(discord, connect):
    await (await connect()).stop()
    await discord.drop()
    await discord.say("odd", attachments=[{}])
    await discord.say("fine", chat=discord.group)
    account = await connect(allowFrom=[discord.owner])
    await account.until("fine")
    await discord.say("live", attachments=[{}])
    for text in ("odd", "live"):
        await account.until(f"{text}\n[A part of this message could not be read]")


async def test_requests_go_through_the_proxy(discord, other_discord, connect):
    # The fake answers whatever is sent through it, and the other would refuse this token.
    account = await connect(apiRoot=other_discord.url("/api"), proxy=discord.url("/"))
    await account.send(discord.owner, "hi")
    assert len(discord.posts()) == 1
