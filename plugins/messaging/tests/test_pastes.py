"""Long texts that an app has cut into several messages."""

import sqlite3
from contextlib import closing
from pathlib import Path

from openclaw import RemoteFile

CUT = {"continues_with": " "}


async def test_the_last_piece_is_waited_for_and_no_longer(chat, model, clock):
    await chat.start(clock=clock)
    await chat.say("one", id="a", **CUT)
    await chat.say("one", id="a", **CUT)  # Delivered twice.
    await chat.say("two", **CUT)
    await clock.expire(1.5)
    assert (await model.wait_for(1)).last.endswith("\none two")
    assert (await chat.ask("three")).last.endswith("\nthree")


async def test_a_piece_outlives_a_restart(chat, model, clock):
    host = await chat.start(clock=clock)
    await chat.say("one", **CUT)
    await host.stop()
    await chat.start(clock=clock)
    assert (await chat.ask("two")).last.endswith("\none two")


async def test_a_command_or_a_file_is_no_piece_and_keeps_its_place(chat, model, clock):
    async def fetch(limit):
        return b"data"

    await chat.start(clock=clock)
    await chat.say("one", **CUT)
    await chat.say("two", files=(RemoteFile("a.pdf", "application/pdf", fetch),))
    await chat.say("three", **CUT)
    await chat.say("/help")
    await chat.until("/new")
    await model.wait_for(3)
    assert "two" not in model.requests[0].last and "a.pdf" in model.requests[1].last
    assert model.requests[2].last.endswith("\nthree")


async def test_in_a_group_pieces_are_one_senders_and_any_may_name_the_bot(chat, model, clock):
    chat.configure(groupPolicy="open")
    await chat.start(clock=clock)
    await chat.say("one", group="team", is_mention=False, **CUT)
    await chat.say("chatter", "bob", group="team", is_mention=False)
    assert (await chat.ask("two", group="team")).last.endswith("\none two")
    await chat.say("a long report", "bob", group="team", is_mention=False, **CUT)
    assert "a long report" in (await chat.ask("sum that up", group="team")).last


async def test_a_strangers_piece_is_not_kept(chat, clock):
    await chat.start(clock=clock)
    await chat.say("one", "eve", **CUT)
    await chat.until("pairing code")


async def test_the_database_of_release_0_1_takes_them(chat, claw, clock):
    with closing(sqlite3.connect(claw.paths.data / "messaging.sqlite")) as database:
        database.executescript(Path(__file__).with_name("release_0_1.sql").read_text())
        with database:  # Or the sweep would take it.
            database.execute("UPDATE overheard SET at = ?", (clock.now(),))
    chat.configure(groupPolicy="open")
    await chat.start(clock=clock)
    await chat.say("one", group="team", **CUT)
    last = (await chat.ask("two", group="team")).last
    assert last.endswith("\none two") and "lunch is at noon" in last
