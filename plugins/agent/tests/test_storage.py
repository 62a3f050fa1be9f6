import base64
import io
import os
from random import Random

from PIL import Image

from openclaw import CONVERSATIONS, Attachment, Caller, Inbound
from openclaw_testkit import Answer, eventually

GUEST = Caller(user_id="chat:2", source_channel="chat")


def attached(name, data=b"x"):
    return [{"fileName": name, "content": base64.b64encode(data).decode()}]


def names(folder):
    return sorted(each.name for each in folder.glob("**/attachments/*/*"))


def limits(**rules):
    return {"session": {"storage": rules}}


def noise():
    Image.frombytes("RGB", (300, 300), Random(1).randbytes(270_000)).save(f := io.BytesIO(), "png")
    return f.getvalue()


def transcripts(claw):
    return [each.read_text() for each in claw.paths.state.glob("agents/main/sessions/*.jsonl")]


async def sweep(clock):
    await clock.expire(3600)


async def test_a_deleted_conversation_takes_its_attachments_and_no_others(start, claw, model):
    client = await start()
    await client.ask("see", attachments=attached("main"))
    await client.ask("see", sessionKey="kept", attachments=attached("kept"))
    await client.ask("see", sessionKey="notes", attachments=attached("old"))
    await client.ask("/new", sessionKey="notes")
    model.add(Answer(calls=[("write", {"path": "attachments/mine/notes", "content": "x"})]))
    await client.ask("see", sessionKey="notes", attachments=attached("new.png", noise()))

    await client.call("sessions.delete", key="notes")
    await client.call("sessions.delete", key="kept", deleteTranscript=False)

    assert names(claw.workspace) == ["1-kept", "1-main", "notes"]


async def test_so_does_one_of_the_first_release(start, claw, released_state):
    client = await start(released_state)
    [main] = claw.workspace.glob("attachments/*/1-main.txt")
    quoted = f"[An attached file is saved at {main.relative_to(claw.workspace).as_posix()}]"
    await client.ask(quoted, sessionKey="notes")

    await client.call("sessions.delete", key="notes")

    assert names(claw.workspace) == ["1-main.txt"]


async def test_past_the_limit_the_oldest_attachments_go(start, claw, clock, released_state):
    config = limits(attachmentsMb=0.25, guestAttachmentsMb=0.15)
    client = await start(released_state, config, clock=clock)
    conversations, data = start.host.services[CONVERSATIONS], bytes(100_000)
    for name in "abc":
        await client.ask("see", attachments=attached(name, data))
        file = Attachment(name=f"guest-{name}", data=base64.b64encode(data).decode())
        await conversations.submit(
            Inbound(id=name, caller=GUEST, text="", session_key=name, attachments=(file,))
        )
        await conversations.wait(GUEST, name)
    for file in claw.paths.state.glob("**/attachments/*/1-*[abc]"):
        os.utime(file.parent, (ord(file.name[-1]),) * 2)

    await sweep(clock)

    earlier = ["1-main.txt", "1-new.txt", "1-old.txt"]  # They were stored under no limit.
    await eventually(lambda: names(claw.paths.state) == ["1-b", "1-c", "1-guest-c", *earlier])


async def three_days(client):
    for day in ("monday", "tuesday", "today"):
        await client.ask("/new")
        await client.ask(day, attachments=attached("a.png", noise()))


async def test_old_transcripts_lose_their_pictures_and_never_their_words(start, claw, clock):
    await three_days(await start(limits(oldTranscriptsMb=0.0001), clock=clock))

    await sweep(clock)

    await eventually(lambda: sum('"type":"image"' in each for each in transcripts(claw)) == 1)
    await clock.until_timer(3600)
    [whole] = [each for each in transcripts(claw) if '"type":"image"' in each]
    assert '"today"' in whole
    assert all(day in "".join(transcripts(claw)) for day in ("monday", "tuesday"))


async def test_old_transcripts_are_deleted_if_the_owner_says_so(start, claw, clock):
    config = limits(oldTranscriptsMb=0.0001, deleteOldTranscripts=True)
    await three_days(await start(config, clock=clock))

    await sweep(clock)

    await eventually(lambda: len(transcripts(claw)) == 1)
    assert '"today"' in transcripts(claw)[0]


async def test_the_storage_command_shows_what_is_taken(start, claw):
    client = await start()
    await client.ask("small")
    await client.ask("see", sessionKey="films", attachments=attached("film", bytes(2**21)))

    [agent] = (await claw.run("storage", "--json")).json()
    text = (await claw.run("storage")).stdout

    files = claw.paths.state.glob("agents/main/sessions/*")
    assert agent["transcripts"] == sum(each.stat().st_size for each in files)
    assert agent["attachments"] == 2**21
    sizes = [(each["key"], each["files"]) for each in agent["conversations"]]
    assert sizes == [("agent:main:films", 2**21), ("agent:main:main", 0)]
    assert "2.0 MiB" in text and "4,096 MiB" in text
