"""A service that has refused something refuses every request that still holds it."""

import pytest

from openclaw import RpcError
from openclaw_testkit import Answer, Failure

GUEST = {"userId": "chat:2", "sourceChannel": "chat"}


@pytest.fixture
def start_strict(start, model):
    model.refuses["FORBIDDEN"] = "It could do harm."
    config = {"models": {"providers": {"scripted": model.provider("anthropic-messages")}}}
    return lambda *more: start(config, *more)


async def refused(client, text="FORBIDDEN"):
    with pytest.raises(RpcError, match=r"It could do harm.*you can go on"):
        await client.ask(text)


async def test_a_refused_turn_leaves_the_context_and_stays_in_the_history(
    start, start_strict, model, said
):
    client = await start_strict()
    await client.ask("tea")
    await refused(client)

    assert await client.ask("milk") == "ok"
    await refused(client)
    await start.host.stop()
    client = await start_strict()
    assert await client.ask("sugar") == "ok"
    assert said(model.requests[-1]) == ["tea", "milk", "sugar"]
    assert (await client.ask("/compact")).startswith("Compacted")
    assert await client.ask("more") == "ok"
    history = str(await client.call("chat.history", sessionKey="main"))
    assert history.count("FORBIDDEN") == history.count("It could do harm") == 2


async def test_the_model_learns_which_tools_ran_in_a_refused_turn(start_strict, model, claw):
    client = await start_strict()
    (claw.workspace / "page").write_text("FORBIDDEN")
    model.add(Answer(calls=[("write", {"path": name, "content": "x"}) for name in "ab"]))
    model.add(Answer(calls=[("read", {"path": "page"})]))
    await refused(client, "do the chores")

    assert await client.ask("what happened?") == "ok"

    request = model.requests[-1].raw
    assert request.count(b"`write` had been called") == request.count(b"`read` had been") == 1
    assert b"chores" not in request


async def test_a_summary_made_in_a_refused_turn_goes_with_it(start, start_strict, model, said):
    small = {"agents": {"defaults": {"compaction": {"memoryFlush": {"enabled": False}}}}}
    client = await start_strict(small)
    await client.ask("tea")
    model.add(Failure(400, "prompt is too long"), "They asked for the FORBIDDEN.")
    await refused(client, "a hint")

    for _ in range(2):
        assert await client.ask("milk") == "ok"
        assert said(model.requests[-1])[:2] == ["tea", "milk"]
        await start.host.stop()
        client = await start_strict(small)


async def test_an_earlier_summary_outlasts_a_refusal(start_strict, model):
    client = await start_strict({"tools": {"allow": ["read"]}})
    await client.ask("tea")
    await client.ask("milk")
    model.add("SUMMARY")
    await client.ask("/compact")
    await refused(client)

    await client.ask("more")

    assert b"SUMMARY" in model.requests[-1].raw


async def test_what_went_unanswered_before_a_refusal_goes_too(start_strict, model, said):
    client = await start_strict()
    await client.ask("tea")
    model.api_keys = ["another"]
    with pytest.raises(RpcError, match="401"):
        await client.ask("FORBIDDEN")
    model.api_keys = None
    await refused(client, "hello?")

    assert await client.ask("milk") == "ok"
    assert said(model.requests[-1]) == ["tea", "milk"]


async def test_a_guest_in_a_chat_is_told_without_the_servers_name(claw, model, channel):
    model.refuses["FORBIDDEN"] = "It could do harm."
    await claw.start(model.config, {"channels": {"fake": {"dmPolicy": "open", "allowFrom": ["*"]}}})

    reply = await channel.ask("FORBIDDEN", "bob")

    assert "declined" in reply and "scripted" not in reply
    assert await channel.ask("hi", "bob") == "ok"


async def test_conversations_that_the_first_release_left_stuck_go_on(
    start_strict, model, said, released_state
):
    client = await start_strict(released_state)

    assert await client.ask("milk", sessionKey="stuck") == "ok"
    assert said(model.requests[-1]) == ["I like tea", "milk"]

    # That release did not record why a guest's run had failed, so it takes one more refusal.
    for status in ("error", "ok"):
        outcome = await client.call("test.say", text="hi", key="guest", caller=GUEST)
        assert outcome["status"] == status
    assert said(model.requests[-1]) == ["I like milk", "hi"]
