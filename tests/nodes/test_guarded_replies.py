"""The gateway's `message_sending` guards judge what nodes say."""

import asyncio
import json

import pytest

from openclaw import Block
from openclaw_testkit import Answer, plugin

CANARY = "zq-canary-7731"


def censor(message):
    if "forbidden" in message.text:
        return Block("no")
    return message.replace(text=message.text.replace(CANARY, "***"), files=())


async def replies_in(client):
    history = await client.call("chat.history", sessionKey="main")
    blocks = (b for m in history["messages"] if m["role"] == "assistant" for b in m["content"])
    return [block["text"] for block in blocks if block["type"] == "text"]


@pytest.fixture
def guarded(claw, brain):
    return lambda guard=censor: claw.start(
        brain("hub"), plugins={"censor": plugin(message_sending=guard)}
    )


@pytest.mark.parametrize("start", ["gateway", "node"])
async def test_the_stream_the_reply_and_the_history_are_judged(
    claw, fleet, brain, model, guarded, start
):
    judged = []
    await guarded(lambda message: judged.append(message.text) or censor(message))
    await fleet.join("office", brain("office"))
    here = claw if start == "gateway" else (await fleet.join("laptop", brain("laptop"))).claw
    me = await here.connect()
    reading = Answer(f"First {CANARY}.", calls=[("read", {"path": "SOUL.md"})])
    model.add(reading, "Then this.", f"A forbidden {CANARY}.", "Harmless.")

    answers = [await me.ask("hi", targetNodeId="office") for _ in range(3)]

    assert answers == ["First ***.\n\nThen this.", "", "Harmless."]
    assert await replies_in(me) == ["First ***.\n\nThen this.", "Harmless."]
    assert len(judged) == 3
    assert CANARY not in json.dumps([me.events, await me.call("sessions.preview", keys=["main"])])


async def test_a_reply_is_out_of_the_history_until_it_is_judged(claw, fleet, brain, model, guarded):
    await guarded()
    await fleet.join("office", brain("office"))
    me = await claw.connect()
    model.add(Answer("So far", calls=[("read", {"path": "SOUL.md"})]))
    model.add(Answer("forbidden", hold=(hold := asyncio.Event())))
    run = await me.send("hi", targetNodeId="office")
    await model.wait_for(2)
    assert await replies_in(me) == []
    hold.set()
    await me.final(run)
    assert await replies_in(me) == []


async def test_history_is_judged_if_the_guard_is_new_and_stays_so_when_it_goes(
    claw, fleet, brain, model, guarded
):
    async def restart(start):
        await claw.aclose()
        await fleet.machine("office").aclose()
        await start()
        await fleet.join("office", brain("office"))
        return await claw.connect()

    model.add(f"Old {CANARY}.", f"New {CANARY}.")
    me = await restart(lambda: claw.start(brain("hub")))
    await me.ask("hi", targetNodeId="office")
    me = await restart(guarded)
    await me.ask("hi")
    assert await replies_in(me) == ["Old ***.", "New ***."]
    me = await restart(lambda: claw.start(brain("hub")))
    assert await replies_in(me) == ["Old ***.", "New ***."]


async def test_a_guard_holds_a_file_back_and_observers_hear_what_left(
    claw, fleet, brain, do, guarded, hooks
):
    await guarded()
    office = await fleet.join("office", brain("office"))
    (office.claw.workspace / "a.txt").write_text("private")
    me = await claw.connect()
    answer = await me.ask(do("share_file", path="a.txt"), targetNodeId="office")
    assert "[a.txt](" not in answer
    assert "expires=" not in json.dumps(
        [me.events, await me.call("chat.history", sessionKey="main")]
    )
    assert hooks.of("message_sent")[0]["message"].text == answer


async def test_an_accounts_story_of_it_is_their_own(claw, fleet, brain, model, guarded):
    await guarded()
    token = await claw.account("ann")
    await fleet.join("laptop", brain("laptop"), jwt=token)
    ann = await claw.connect(jwt=token)
    model.add("forbidden")
    await ann.ask("hi")
    assert (await ann.call("ledger.why"))["fate"] == "blocked"
    assert (await (await claw.connect()).call("ledger.recent"))["messages"] == []
