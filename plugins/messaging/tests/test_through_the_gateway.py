import asyncio
import sys

import pytest

from openclaw import RpcError
from openclaw_testkit import Answer, Failure, eventually


async def test_health_and_status_tell_of_each_channel(chat, claw):
    chat.configure(accounts={"spare": {"enabled": False}})
    await chat.start()
    client = await claw.connect()

    health, status = await client.call("health"), await client.call("status")

    assert health["channelOrder"] == ["chat"]
    assert health["channels"]["chat"]["connected"] is True
    assert "chat/default: connected" in status["channelSummary"]
    assert any(line.startswith("chat/spare: disabled") for line in status["channelSummary"])


async def test_health_shows_a_channel_that_is_not_connected(chat, claw):
    chat.needs_login = True
    await chat.start(wait=False)
    await chat.until_state("needs-login")

    health = await (await claw.connect()).call("health")

    assert health["channels"]["chat"]["state"] == "needs-login"


async def test_agent_delivers_its_reply_to_a_chat_when_asked(chat, claw, model):
    await chat.start()
    client = await claw.connect()
    model.add("Not for the chat.", "Tea is ready.")

    await client.ask("one", to="ann")
    assert await client.ask("two", deliver=True, to="ann") == "Tea is ready."

    await chat.until("Tea is ready.")
    assert chat.texts() == ["Tea is ready."]
    with pytest.raises(RpcError, match="needs `to`"):
        await client.ask("three", deliver=True)


async def test_a_delivery_to_a_guest_shows_them_no_question_or_error(chat, claw, model):
    await chat.start()
    model.add(Answer(calls=[("exec", {"command": "echo hush"})]), Failure(400, "hush"))
    client = await claw.connect()
    asking = asyncio.create_task(client.ask("go", deliver=True, channel="chat", to="bob"))
    question = await chat.until("May I run")
    assert question.to.to == "ann"
    await chat.say(question.buttons[-1].value)
    await asyncio.gather(asking, return_exceptions=True)
    assert "Sorry" in (await eventually(lambda: chat.texts("bob")))[0]


async def test_a_channels_message_enters_at_the_router(chat, model):
    await chat.start()
    model.add("Hello.")
    modules = set()

    def note_submit(frame, event, _):
        if event == "call" and frame.f_code.co_name == "submit":
            modules.add(frame.f_globals["__name__"])

    sys.setprofile(note_submit)
    try:
        await chat.say("Hi")
        await chat.until("Hello.")
    finally:
        sys.setprofile(None)
    assert "openclaw_router.inbound" in modules
