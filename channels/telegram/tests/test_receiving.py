import asyncio
import base64
import logging

import aiohttp
import pytest

from openclaw import CONVERSATIONS, SlashCommand
from openclaw_commons.database import StorageError
from openclaw_testkit import Answer, picture, plugin
from openclaw_testkit.ports import free_port
from openclaw_testkit.telegram import FakeTelegram

GROUP = -1001
TOPIC = {"chat": GROUP, "message_thread_id": 42, "is_topic_message": True}


def part(telegram, name, album="trip", caption="", sender=11):
    file = telegram.file(name.encode(), file_name=name, mime_type="application/pdf")
    return telegram.say(sender, caption, document=file, media_group_id=album)


def saved(claw):
    return sorted(each.read_text() for each in claw.workspace.glob("attachments/*/*"))


def polls(telegram):
    return [params for method, params in telegram.calls if method == "getUpdates"]


async def test_an_update_that_was_not_stored_is_not_confirmed(bot, telegram, model, monkeypatch):
    async def refuse(message):
        raise StorageError("the disk is full")

    await bot.start()
    with monkeypatch.context() as patch:
        patch.setattr(bot.host.services[CONVERSATIONS], "submit", refuse)
        telegram.say(11, "hello")
        assert "the disk is full" in (await bot.until("down")).detail
    assert len(telegram.unconfirmed) == 1
    await telegram.until_text("ok")
    await telegram.until(lambda: not telegram.unconfirmed)
    assert len(model.requests) == 1


async def test_an_update_that_cannot_be_read_holds_up_nothing(bot, telegram, caplog):
    telegram.push(message={"message_id": 1, "date": 1, "chat": {"id": 11}, "photo": [{}]})
    telegram.push(something_new={"id": 1})
    telegram.say(11, "hello")
    await bot.start()
    await telegram.until_text("ok")
    assert "update 500 cannot be read" in caplog.text


async def test_an_album_is_one_turn_though_its_parts_come_apart(bot, telegram, model, claw, clock):
    await bot.start(clock=clock, streaming="off")  # A preview would also wait for a second.
    await telegram.until(lambda: telegram.is_polled)
    part(telegram, "a.pdf", caption="compare these")
    await clock.until_timer(1)
    telegram.say(22, "someone else, in between")
    part(telegram, "b.pdf")
    part(telegram, "c.pdf", album="next", caption="and this")
    for _ in range(3):  # The first album grows, and then stops. The second does not grow.
        await clock.expire(1)
    await model.wait_for(2)
    await telegram.until(lambda: telegram.is_polled)
    assert "compare these" in model.requests[0].last and "b.pdf" in model.requests[0].last
    assert "and this" in model.requests[1].last and len(model.requests) == 2
    assert saved(claw) == ["a.pdf", "b.pdf", "c.pdf"]


async def test_an_album_at_the_end_of_a_full_batch_stays_whole(bot, telegram, model):
    for _ in range(99):
        telegram.push(something_new={})
    part(telegram, "a.pdf"), part(telegram, "b.pdf")
    await bot.start()
    last = (await model.wait_for(1)).last
    assert "a.pdf" in last and "b.pdf" in last


@pytest.mark.heavy("kill")
async def test_a_kill_while_an_album_gathers_loses_none_of_it(bot, telegram, model, claw):
    daemon = await claw.up()
    await telegram.until(lambda: telegram.is_polled)
    part(telegram, "a.pdf", caption="both")
    count = len(polls(telegram))
    telegram.polls_hang = True
    await telegram.until(lambda: len(polls(telegram)) > count)
    await daemon.kill()
    telegram.polls_hang = False
    part(telegram, "b.pdf")
    await bot.start()
    await telegram.until_text("ok")
    assert saved(claw) == ["a.pdf", "b.pdf"] and len(model.requests) == 1


async def test_a_poll_that_hangs_shows_as_down_and_recovers(bot, telegram, clock):
    await bot.start(clock=clock)
    await telegram.until(lambda: telegram.is_polled)
    await clock.expire(45)
    assert "getUpdates gave no answer" in (await bot.until("down")).detail
    telegram.polls_hang = True
    for pause in (1, 2):
        await clock.expire(pause)
        await clock.expire(15)
    telegram.polls_hang = False
    assert "getUpdates gave no answer" in (await bot.until("down")).detail
    await clock.expire(4)
    await bot.until("connected")


@pytest.mark.parametrize("rival", ["getUpdates", "setWebhook?url=https://example.invalid/hook"])
async def test_a_conflict_shows_as_down_and_recovers(bot, telegram, clock, rival):
    await bot.start(clock=clock)
    await telegram.until(lambda: telegram.is_polled)
    async with aiohttp.ClientSession() as http:
        await http.get(f"{telegram.url}/bot{telegram.token}/{rival}")
    assert "another program uses this bot's token (409)" in (await bot.until("down")).detail
    telegram.say(11, "meanwhile")
    await clock.expire(1)
    await telegram.until_text("ok")


async def test_reloads_never_leave_two_pollers(bot, telegram):
    await bot.start()
    for number in range(1, 4):
        await telegram.until(lambda: telegram.is_polled)
        bot.configure(linkPreview=bool(number % 2))
        await bot.host.refresh_config()
        await bot.until("connected")
    await telegram.until(lambda: telegram.is_polled)
    assert [method for method, _ in telegram.calls].count("getMe") == 4
    assert telegram.conflicts == 0


async def test_each_topic_is_a_conversation_and_gets_its_replies(bot, telegram, model, claw):
    model.add(Answer(calls=[("message", {"media": "out.pdf"})]), "in 42", "in general", "in reply")
    await bot.start(groups={str(GROUP): {"requireMention": False, "trusted": True}})
    (claw.workspace / "out.pdf").write_bytes(b"%PDF")
    telegram.say(11, "about apples", **TOPIC)
    await telegram.until_text("in 42")
    telegram.say(11, "about pears", chat=GROUP)
    telegram.say(11, "about plums", chat=GROUP, message_thread_id=77)
    await telegram.until_text("in reply")
    places = [(each.text or each.file.name, each.thread) for each in telegram.sent]
    assert places == [("out.pdf", 42), ("in 42", 42), ("in general", None), ("in reply", None)]
    assert b"apples" not in model.requests[-1].raw and b"pears" in model.requests[-1].raw
    typing = [params for method, params in telegram.calls if method == "sendChatAction"]
    assert typing[0] == {"chat_id": str(GROUP), "action": "typing", "message_thread_id": "42"}


async def test_a_reply_to_the_bot_is_a_mention_and_is_quoted(bot, telegram, model):
    model.add("the sky is green", "sorry")
    await bot.start(replyToMode="first")
    asked = telegram.say(11, "tell me, @Claw_Bot", **TOPIC)
    claim = await telegram.until_text("green")
    created = {"forum_topic_created": {"name": "Sky", "icon_color": 1}}
    telegram.say(22, "chatter", **TOPIC, reply_to_message=telegram.shown(claim) | created)
    telegram.say(22, "/new@other_bot", **TOPIC)
    telegram.say(22, "for @claw_bot_two", **TOPIC)
    telegram.say(11, "really?", **TOPIC, reply_to_message=telegram.shown(claim))
    await telegram.until_text("sorry")
    assert claim.reply_to == asked["message_id"] and len(model.requests) == 2
    assert '"inReplyTo": "the sky is green"' in model.requests[1].last


async def test_the_menu_lists_the_commands_and_they_run(bot, telegram, model):
    async def run(host, run, text):
        return f"pong {text}"

    commands = [SlashCommand("ping-me", "x" * 300, run), SlashCommand("z" * 40, "Long", run)]
    await bot.start(plugins={"ping": plugin(register_slash_commands=lambda: commands)})
    assert {"new", "help", "ping_me"} <= {each["command"] for each in telegram.commands}
    telegram.say(11, "/ping_me@claw_bot now")
    await telegram.until_text("pong now")
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Eve"}
    telegram.say(11, "/start")
    telegram.say(11, "/ping_me again", forward_origin=origin)
    assert "[Forwarded] /ping_me again" in (await model.wait_for(2)).last
    assert "Hello" in model.requests[0].last


async def test_an_anonymous_admin_is_the_group_and_bots_are_ignored(bot, telegram, model):
    await bot.start()
    shared = {"from": {"id": 1087968824, "is_bot": True, "first_name": "Group"}}
    telegram.say(11, "@claw_bot from a bot", chat=GROUP, **shared)
    group = {"id": GROUP, "type": "supergroup", "title": "Us"}
    telegram.say(11, "@claw_bot from an admin", chat=GROUP, sender_chat=group, **shared)
    last = (await model.wait_for(1)).last
    assert f'"sender": "{GROUP}"' in last and "from a bot" not in last


async def test_photos_voice_notes_and_places_come_in(bot, telegram, model, claw):
    await bot.start()
    jpeg = base64.b64decode(picture(kind="jpeg"))
    sizes = [telegram.file(jpeg, width=900, height=900), telegram.file(b"s", width=9, height=9)]
    telegram.say(11, "look", photo=sizes)
    telegram.say(11, voice=telegram.file(b"OggS spoken", duration=2, mime_type="audio/ogg"))
    telegram.say(11, location={"latitude": 48.1, "longitude": 11.5})
    last = await model.wait_for(3)
    kept = [each.read_bytes() for each in claw.workspace.glob("attachments/*/*")]
    assert b"OggS spoken" in kept and (jpeg in kept or base64.b64encode(jpeg) in last.raw)
    assert "voice note" in model.requests[1].last and "[Location: 48.1, 11.5]" in last.last


async def test_a_download_stops_at_the_limit_whatever_size_was_stated(bot, telegram, claw):
    await bot.start(mediaMaxMb=0.01)
    telegram.say(11, document=telegram.file(bytes(50_000), file_name="liar.pdf", file_size=5))
    await telegram.until_text("liar.pdf")
    assert not saved(claw)


@pytest.fixture
def hooked(bot, claw):
    claw.env["OPENCLAW_GATEWAY_PORT"] = port = str(free_port())
    bot.configure(webhookUrl=f"http://127.0.0.1:{port}/channels/telegram/default")
    return bot


async def test_a_webhook_takes_only_what_has_the_secret(hooked, telegram, model):
    await hooked.start(webhookSecret="a-secret_of-ours")
    forged = {"update_id": 1, "message": telegram.message(11, "forged")}
    header, url = "X-Telegram-Bot-Api-Secret-Token", telegram.webhook["url"]
    async with aiohttp.ClientSession() as http:
        for headers in ({}, {header: "wrong"}, {header: "é"}):
            assert (await http.post(url, json=forged, headers=headers)).status == 401
        for body in (b"{", b"[]"):
            assert (
                await http.post(url, data=body, headers={header: "a-secret_of-ours"})
            ).status == 400
    telegram.say(11, "real")
    assert await telegram.call_webhook() == [200]
    await telegram.until_text("ok")
    assert len(model.requests) == 1 and not polls(telegram)


async def test_a_webhook_keeps_an_album_before_what_follows_it(hooked, telegram, model, clock):
    await hooked.start(clock=clock)
    assert len(telegram.webhook["secret_token"]) == 64
    part(telegram, "a.pdf"), part(telegram, "b.pdf")
    telegram.say(11, "which is better?")
    assert await telegram.call_webhook() == [200] * 3
    assert "which is better?" in (await model.wait_for(2)).last
    assert "a.pdf" in model.requests[0].last and "b.pdf" in model.requests[0].last


@pytest.mark.parametrize("then", [{}, {"webhookUrl": ""}], ids=["webhook", "polling"])
@pytest.mark.heavy("kill")
async def test_an_album_that_a_webhook_accepted_outlives_a_kill(hooked, telegram, claw, then):
    daemon = await claw.up()
    await telegram.until(lambda: telegram.webhook)
    part(telegram, "a.pdf"), part(telegram, "b.pdf")
    assert await telegram.call_webhook() == [200, 200]
    await daemon.kill()
    await hooked.start(**then)
    await telegram.until_text("ok")
    assert saved(claw) == ["a.pdf", "b.pdf"]


async def test_a_webhook_that_telegram_cannot_reach_shows_as_down(hooked, telegram, clock):
    await hooked.start(clock=clock)
    telegram.webhook["url"] += "-lost-by-a-proxy"
    telegram.say(11, "hello")
    assert await telegram.call_webhook() == [404]
    telegram.webhook["url"] = telegram.webhook["url"].removesuffix("-lost-by-a-proxy")
    await clock.expire(30)
    assert "cannot post to webhookUrl: Wrong response" in (await hooked.until("down")).detail


@pytest.fixture
async def server():
    """Serve each connection with a function, and give the address."""
    servers = []

    async def serve(handler):
        servers.append(await asyncio.start_server(handler, "127.0.0.1", 0))
        return f"127.0.0.1:{servers[-1].sockets[0].getsockname()[1]}"

    yield serve
    for each in servers:
        each.close()


async def test_a_socks_proxy_carries_the_calls(bot, telegram, server):
    ports = []

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def socks(reader, writer):
        await reader.readexactly(3)
        writer.write(b"\x05\x00")
        ports.append(int.from_bytes((await reader.readexactly(10))[-2:]))
        far = await asyncio.open_connection("127.0.0.1", int(telegram.url.rpartition(":")[2]))
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        await asyncio.gather(pipe(reader, far[1]), pipe(far[0], writer), return_exceptions=True)

    # Only the proxy knows where the fake is.
    decoy = await server(lambda reader, writer: writer.close())
    await bot.start(proxy=f"socks5://{await server(socks)}", apiRoot=f"http://{decoy}")
    telegram.say(11, "hello")
    await telegram.until_text("ok")
    assert set(ports) == {int(decoy.rpartition(":")[2])}


@pytest.mark.parametrize("fault", ["wrong token", "hangs up", "page", "json", "garbage"])
async def test_the_token_reaches_no_log_or_status(bot, telegram, server, caplog, fault):
    async def answer(reader, writer):
        line = (await reader.readuntil(b"\r\n\r\n")).splitlines()[0]
        body = b'{"description": "%s"}' % line if fault == "json" else b"<p>%s</p>" % line
        head = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: %d\r\n\r\n" % len(body)
        writer.write({"hangs up": b"", "garbage": line + b"\r\n\r\n"}.get(fault, head + body))
        writer.close()

    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.INFO, "httpcore")  # At DEBUG it repeats what a server garbles.
    caplog.handler.setLevel(logging.DEBUG)
    secret = telegram.token.partition(":")[2]
    if fault == "wrong token":
        telegram.token = "1:another"
        status = await bot.start("failed")
        assert "@BotFather" in status.detail
    else:
        status = await bot.start("down", apiRoot=f"http://{await server(answer)}")
    assert status.detail and secret not in f"{status} {caplog.text}"


async def test_a_new_bot_numbers_its_messages_afresh(bot, telegram, model):
    model.add("old bot", "new bot")
    await bot.start()
    first = telegram.say(11, "hello")
    await telegram.until_text("old bot")
    async with FakeTelegram("7000002:AAF-another_token") as other:
        bot.configure(**other.config)
        await bot.host.refresh_config()
        other.say(11, "hello", message_id=first["message_id"])
        await other.until(lambda: other.sent)
        assert [each.text for each in other.sent] == ["new bot"]
