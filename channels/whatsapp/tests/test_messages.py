import asyncio
import base64
import io
import logging

import pytest
from PIL import Image

from openclaw import MESSAGING, Address, Upload
from openclaw_channel_whatsapp.ids import normalise
from openclaw_channel_whatsapp.library import content, events
from openclaw_testkit import Answer, eventually, picture

GROUP = "120363001@g.us"


def send(account, text, *files, to="+15550100123"):
    address = Address(channel="whatsapp", to=to)
    return account.host.services[MESSAGING].send(address, text, key=text + to, files=files)


@pytest.mark.parametrize(
    "typed",
    [
        "+1 (555) 010-0123",
        "15550100123",
        "0015550100123",
        "\u202a+1 555\u2011010\u20110123\u202c",
        "whatsapp:+15550100123",
        "15550100123:7@s.whatsapp.net",
        "15550100123@c.us",
    ],
)
def test_a_number_is_the_same_however_it_is_typed(typed):
    assert normalise(typed) == "+15550100123"


async def test_a_lid_and_its_phone_number_are_one_person(account, whatsapp, model, caplog):
    caplog.set_level(logging.INFO, "openclaw_messaging")
    whatsapp.phones["9001@lid"] = account.owner
    model.add("one", "two", "three")
    await account.start(dmPolicy="allowlist")
    whatsapp.say(account.owner, "by number")
    whatsapp.say("9001:7@lid", "by a stored mapping")
    whatsapp.say("15550100123@lid", "by a LID that only looks like the number")
    whatsapp.say("9002:3@lid", "by the event's own word", alt=f"{account.owner}:3")
    await whatsapp.until_text("three")
    assert [each.chat for each in whatsapp.sent] == [account.owner] * 3
    last = model.requests[2].raw
    assert b"by number" in last and b"stored mapping" in last and b"only looks" not in last
    assert "refused '15550100123@lid'" in caplog.text and "dmPolicy is allowlist" in caplog.text


async def test_a_listed_lid_is_let_in_under_either_id(account, whatsapp, model):
    model.add("one", "two")
    await account.start(allowFrom=["9001@lid"])
    whatsapp.say("9001:7@lid", "hidden")
    assert (await whatsapp.until_text("one")).chat == "9001@lid"
    whatsapp.phones["9001@lid"] = "+15550100777"
    whatsapp.say("+15550100777", "known")
    assert (await whatsapp.until_text("two")).chat == "+15550100777"


@pytest.mark.parametrize("device", [0, 12], ids=["under the phone's id", "under our own"])
async def test_self_chat_is_answered_once_and_no_echo_is(account, whatsapp, model, device):
    def echo(sent):
        whatsapp.say(f"{whatsapp.phone}:{device}", sent.text, chat=sent.chat, id=sent.id)

    whatsapp.on_send = echo  # It comes even before the send has returned.
    model.add(Answer(calls=[("message", {"message": "by tool"})]), "first", "second")
    await account.start(allowFrom=[])
    whatsapp.say(whatsapp.lid, "note to self")
    await whatsapp.until_text("first")
    await account.host.stop()
    await account.start()
    for sent in whatsapp.sent:
        echo(sent)
    whatsapp.say(f"{whatsapp.phone}:12", "sent as the gateway was killed, its id never noted")
    whatsapp.say(whatsapp.phone, "the holder, to a friend", chat="+15550100999")
    whatsapp.say(f"{whatsapp.phone}:3", "typed on a laptop")
    await whatsapp.until_text("second")
    assert [each.text for each in whatsapp.sent] == ["by tool", "first", "second"]
    assert {each.chat for each in whatsapp.sent} == {whatsapp.phone}
    assert "typed on a laptop" in model.requests[2].last and "an owner" in model.requests[2].last


@pytest.mark.parametrize("age", [3600, 0], ids=["old", "announced as a replay"])
async def test_a_replay_sends_nothing_to_contacts(account, whatsapp, age):
    if not age:
        whatsapp.emit(events.OfflineSyncPreviewEv(Message=21))
    for number in range(20):
        whatsapp.say(f"+155501002{number:02}", "are you there?", age=age)
    whatsapp.say(account.owner, "written while it was off", age=age)
    whatsapp.emit(events.OfflineSyncCompletedEv())
    await account.start()
    await whatsapp.until_text("ok")
    whatsapp.say("+15550100999", "hello, now")
    await whatsapp.until_text("pairing code")
    assert [each.chat for each in whatsapp.sent] == [account.owner, "+15550100999"]
    typing = {call[1] for call in whatsapp.calls if call[0] == "SendChatPresence"}
    assert {whatsapp.go.JID.FromString(each).User for each in typing} == {account.owner[1:]}


async def test_what_is_not_a_message_starts_no_turn(account, whatsapp, model):
    await account.start()
    whatsapp.say(account.owner, "my day", chat="status@broadcast")
    whatsapp.say(account.owner, "news", chat="123@newsletter")
    whatsapp.say(account.owner, reactionMessage={"text": "👍"})
    whatsapp.say(account.owner, protocolMessage={"type": "REVOKE"})
    whatsapp.say(account.owner, "for real")
    assert "for real" in (await model.wait_for(1)).last


async def test_in_a_group_only_a_reply_to_the_bot_counts(account, whatsapp, model):
    def reply(text, to):
        context = {"stanzaID": to, "participant": whatsapp.lid}
        context["quotedMessage"] = {"conversation": "earlier"}
        message = {"text": text, "contextInfo": context}
        return whatsapp.say("9005:2@lid", chat=GROUP, extendedTextMessage=message)

    await account.start(groups={GROUP: {}}, replyToMode="first")
    ours = await send(account, "earlier", to=GROUP)
    reply("to the holder", whatsapp.say(whatsapp.lid, "typed on the phone", chat=GROUP))
    asked = reply("to the bot", ours.message_id)
    context = (await whatsapp.until_text("ok")).message.extendedTextMessage.contextInfo
    assert (context.stanzaID, context.participant) == (asked, "9005@lid")
    [request] = model.requests
    assert '"inReplyTo": "earlier"' in request.last and "to the bot" in request.last


@pytest.mark.heavy("kill")
async def test_messages_behind_a_slow_download_outlive_a_kill(account, whatsapp, model, claw):
    model.respond = lambda request: "behind it" if "second" in request.last else "the file"
    whatsapp.downloads.clear()
    daemon = await claw.up()
    whatsapp.say(account.owner, documentMessage=whatsapp.file(b"data", fileName="a.pdf"))
    whatsapp.say(account.owner, "second")
    whatsapp.emit(events.StreamReplacedEv())  # Events are taken in order, so this comes last.
    await eventually(lambda: ("Disconnect",) in whatsapp.calls)
    await daemon.kill()
    whatsapp.downloads.set()
    await account.start()
    await whatsapp.until_text("behind it")
    assert [each.text for each in whatsapp.sent] == ["the file", "behind it"]


async def test_voice_notes_pictures_and_odd_names_come_in(account, whatsapp, model, claw):
    await account.start()
    voice = whatsapp.file(b"OggS spoken", mimetype="audio/ogg; codecs=opus", PTT=True)
    whatsapp.say(account.owner, audioMessage=voice)
    jpeg = base64.b64decode(picture(kind="jpeg"))
    photo = whatsapp.file(jpeg, mimetype="image/jpeg", caption="look")
    whatsapp.say(account.owner, imageMessage=photo)
    named = content.DocumentMessage(**whatsapp.file(b"odd", fileName="XX.pdf")).SerializeToString()
    garbled = content.DocumentMessage.FromString(named.replace(b"XX", b"\xff\xfe"))
    whatsapp.say(account.owner, documentMessage=garbled)
    await model.wait_for(3)
    kept = {each.suffix: each.read_bytes() for each in claw.workspace.glob("attachments/*/*")}
    assert (kept[".ogg"], kept[".pdf"]) == (b"OggS spoken", b"odd")
    assert "voice note" in model.requests[0].last and "look" in model.requests[1].last


async def test_a_picture_goes_as_one_or_else_as_a_file(account, whatsapp):
    Image.new("RGB", (40, 30)).save(png := io.BytesIO(), "png")
    await account.start()
    files = [Upload("a.png", "image/png", png.getvalue()), Upload("b.png", "image/png", b"odd")]
    await send(account, "", *files)
    picture, other = (each.message for each in whatsapp.sent)
    assert whatsapp.media[picture.imageMessage.directPath] == png.getvalue()
    assert other.documentMessage.fileName == "b.png"


async def test_markdown_becomes_whatsapps_markup(account, whatsapp):
    await account.start()
    await send(account, "**a\nb** _c_ ~~d~~ `e` [f](https://example.com)\n\n````\ng```h\n````")
    expected = "*a*\n*b* _c_ ~d~ `e` f (https://example.com)\n\n```g``\u200b`h```"
    assert whatsapp.sent[0].text == expected


async def test_what_can_never_arrive_fails_at_once_with_the_cause(account, whatsapp):
    await account.start()
    assert "country code" in (await send(account, "hello", to="mum")).error
    whatsapp.errors.append("failed to get group members: you're not participating in that group")
    assert "not participating" in (await send(account, "hello", to=GROUP)).error


@pytest.mark.parametrize("is_receipt_late", [False, True])
async def test_a_preview_that_was_overtaken_is_deleted(account, whatsapp, model, is_receipt_late):
    hold = asyncio.Event()
    model.add(Answer("Let me see", hold=hold))
    if is_receipt_late:
        whatsapp.on_send = lambda sent: sent.text == "Let me see" and hold.wait()
    await account.start(streaming="partial")
    whatsapp.say(account.owner, "one")
    await whatsapp.until_text("Let me see")
    await send(account, "news")
    hold.set()
    await eventually(lambda: [each.text for each in whatsapp.sent] == ["news", "Let me see"])
