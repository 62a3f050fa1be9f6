"""What a `message_sending` guard kept from a chat, the history keeps too."""

import asyncio
import json

from openclaw import Block
from openclaw_testkit import Answer, eventually, plugin


async def test_every_view_of_a_conversation_shows_what_the_chat_got(chat, model, claw):
    asked = []

    def censor(message):
        asked.append(message.to and message.to.to)
        if "classified" in message.text:
            return Block()
        return message.replace(text="Tidied.") if "rude" in message.text else None

    await chat.start(censor=plugin(message_sending=censor))
    client = await claw.connect()
    await chat.ask("hi")
    key = chat.last_message.session_key
    await client.call("sessions.messages.subscribe", key=key)
    model.add("classified", Answer("rude", [("read", {"path": "SOUL.md"})]), "more rude words")
    await chat.say("one")
    await chat.say("two")
    await chat.until("Tidied.")
    await client.next_event("session.message", lambda event: "Tidied." in str(event))

    views = [
        await client.call("chat.history", sessionKey=key),
        await client.call("sessions.preview", keys=[key], limit=50),
        client.events,
    ]
    model.add(Answer(calls=[("sessions_history", {"sessionKey": key})]), "Read.")
    await client.ask("what was said?")

    assert asked[:3] == ["ann"] * 3 and chat.texts()[1:] == ["Tidied."]
    for seen in map(json.dumps, [*views, model.requests[-1].last]):
        assert "Tidied." in seen and "rude" not in seen and "classified" not in seen


async def test_a_reply_whose_judging_a_restart_cut_off_is_judged_and_sent_once(chat, model, claw):
    asked = asyncio.Event()

    async def slow(message):
        asked.set()
        await asyncio.Event().wait()

    async def replies():
        client = await claw.connect()
        messages = (await client.call("chat.history", sessionKey=key))["messages"]
        return [each["content"][0]["text"] for each in messages if each["role"] == "assistant"]

    no_grace = {"agents": {"defaults": {"shutdownGraceSeconds": 0}}}
    await chat.start(no_grace, guard=plugin(message_sending=slow))
    model.add("Hello.")
    await chat.say("hi")
    await asked.wait()
    key = chat.last_message.session_key
    assert await replies() == []
    await chat.host.stop()

    await chat.start(guard=plugin(message_sending=lambda message: message.replace(text="Hi.")))

    await chat.until("Hi.")
    assert await eventually(replies) == chat.texts() == ["Hi."]
