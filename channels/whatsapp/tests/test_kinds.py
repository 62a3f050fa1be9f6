"""Each kind of message reaches the model, also through a full disk or an upgrade."""

import asyncio
import itertools
import random
import sqlite3
from contextlib import closing
from pathlib import Path

from openclaw_channel_whatsapp import content as reading
from openclaw_channel_whatsapp.library import content
from openclaw_testkit import eventually

POLL = {"name": "Tea?", "options": [{"optionName": "a"}, {"optionName": "b"}]}
EVENT = {"name": "Picnic", "startTime": 1_800_000_000, "location": {"name": "Park"}}
KINDS = [
    ({"pollCreationMessageV3": POLL}, "[Poll: Tea? a / b]"),
    ({"pollCreationMessageV4": {"message": {"pollCreationMessage": POLL}}}, "[Poll: Tea? a / b]"),
    ({"eventMessage": EVENT}, "[Event: Picnic]\nStarts 2027-01-15 08:00 UTC\nPark"),
    (
        {"liveLocationMessage": {"degreesLatitude": 1.5, "degreesLongitude": 2, "caption": "hi"}},
        "[Live location: 1.5, 2.0]\nhi",
    ),
    (
        {"contactsArrayMessage": {"contacts": [{"vcard": "FN:Al"}, {"vcard": "FN:Bo"}]}},
        "[Contact]\nFN:Al\n[Contact]\nFN:Bo",
    ),
    ({"groupInviteMessage": {"groupName": "Chess"}}, "[Invitation to the group Chess]"),
    ({"spoilerMessage": {"message": {"conversation": "it was him"}}}, "it was him"),
    ({"interactiveMessage": {"body": {"text": "Your parcel"}}}, "Your parcel"),
    ({"requestPaymentMessage": {"amount1000": 5000}}, '["request payment message"]'),
]


async def test_each_kind_is_read_or_named(account, whatsapp, model):
    await account.start()
    whatsapp.say(account.owner, albumMessage={"expectedImageCount": 2})
    whatsapp.say(account.owner, senderKeyDistributionMessage={}, messageContextInfo={})
    in_high_quality = {"messageAssociation": {"associationType": "HD_IMAGE_DUAL_UPLOAD"}}
    child = {"message": {"imageMessage": whatsapp.file(b"larger")}}
    whatsapp.say(account.owner, associatedChildMessage=child, messageContextInfo=in_high_quality)
    for number, (fields, shown) in enumerate(KINDS, 1):
        whatsapp.say(account.owner, **fields)
        assert shown in (await model.wait_for(number)).last


def scribble(field, rng, depth):
    """Make up a value for a field."""
    if field.message_type:
        inner = [each for each in field.message_type.fields if depth and rng.random() < 0.5]
        value = {each.name: scribble(each, rng, depth - 1) for each in inner}
        if field.message_type.GetOptions().map_entry:
            return {}
    elif field.enum_type:
        value = field.enum_type.values[0].number
    else:
        by_type = {field.TYPE_STRING: "x", field.TYPE_BYTES: b"x", field.TYPE_BOOL: True}
        value = by_type.get(field.type, 2**30)
    return [value] if field.is_repeated else value


def test_each_kind_that_the_library_knows_is_told_unless_it_is_no_speech():
    rng = random.Random(3)
    for field, depth in itertools.product(content.Message.DESCRIPTOR.fields, (0, 1, 2, 2, 3)):
        message = content.Message(**{field.name: scribble(field, rng, depth)})
        is_told = (
            reading.text_of(message)
            or reading.unreadable_kinds(message)
            or field.name in reading.MEDIA
        )
        assert bool(is_told) != (field.name in reading._IGNORED_FIELDS), field.name


async def test_what_cannot_be_decrypted_is_told_unless_it_comes_again(
    account, whatsapp, model, clock
):
    shown = {"IsUnavailable": True, "DecryptFailMode": "DECRYPT_FAIL_SHOW"}
    await account.start(clock=clock)
    whatsapp.say(account.owner, undecryptable=shown | {"DecryptFailMode": "DECRYPT_FAIL_HIDE"})
    whatsapp.say(account.owner, undecryptable=shown, id="RESENT")
    whatsapp.say(account.owner, "at the second try", id="RESENT")
    assert "at the second try" in (await model.wait_for(1)).last
    whatsapp.say(account.owner, undecryptable=shown, id="LATE")
    await clock.expire(15)
    assert "view-once" in (await model.wait_for(2)).last
    whatsapp.say(account.owner, "much later", id="LATE")
    assert "much later" in (await model.wait_for(3)).last


def change(account, sql):
    with closing(sqlite3.connect(account.session.with_name("messages.db"))) as database:
        database.execute(sql)


def refuse_writes(account):
    """Like a full disk, a trigger that cannot run fails each write with an OperationalError."""
    change(account, "CREATE TRIGGER full BEFORE INSERT ON arrived BEGIN SELECT abs(-1 << 63); END")


async def test_messages_that_meet_a_full_disk_are_kept(account, whatsapp, model, caplog):
    await account.start()
    refuse_writes(account)
    whatsapp.say(account.owner, "first")
    whatsapp.say(account.owner, "second")
    await eventually(lambda: "paused until" in caplog.text)
    assert ("Disconnect",) in whatsapp.calls
    await eventually(lambda: not whatsapp.stream)
    whatsapp.say(account.owner, "third")  # WhatsApp holds this one.
    await asyncio.to_thread(change, account, "DROP TRIGGER full")
    await model.wait_for(3)
    assert [each.last.split()[-1] for each in model.requests] == ["first", "second", "third"]


async def test_messages_that_release_0_1_left_waiting_are_answered(account, whatsapp, model):
    with closing(sqlite3.connect(account.session.with_name("messages.db"))) as database:
        database.executescript(Path(__file__).with_name("release_0_1.sql").read_text())
    whatsapp.file(b"data")
    await account.start()
    assert "left waiting" in (await model.wait_for(2)).last
    assert "a.pdf" in model.requests[0].last


async def test_a_long_pause_for_the_disk_is_shown_and_loses_nothing(
    account, whatsapp, model, clock, caplog
):
    await account.start(clock=clock)
    refuse_writes(account)
    whatsapp.say(account.owner, "first")
    await eventually(lambda: "paused until" in caplog.text)

    assert "paused until" in (await account.until("down")).detail
    for _ in range(3):  # Far longer than a connection may take.
        await clock.until_timer(1)
        await clock.advance(100)
    await clock.until_timer(1)
    await asyncio.to_thread(change, account, "DROP TRIGGER full")
    await clock.expire(1)
    await clock.expire(1)
    assert "first" in (await model.wait_for(1)).last


async def test_a_message_that_breaks_the_reader_is_told_of(account, whatsapp, model):
    await account.start()
    mention = {"text": "hi", "contextInfo": {"mentionedJID": ["????"]}}
    whole = content.Message(extendedTextMessage=mention).SerializeToString()
    broken = content.Message.FromString(whole.replace(b"????", b"\xff" * 4))
    whatsapp.say(account.owner, whole_message=broken)
    assert b"couldNotBeRead" in (await model.wait_for(1)).raw
