import asyncio
from uuid import uuid4

import pytest

from openclaw import CONVERSATIONS, Caller, Inbound
from openclaw_testkit import Answer

OWNER = Caller(user_id="owner", source_channel="cli", is_owner=True)
PARTNER = Caller(user_id="telegram:7", source_channel="telegram", is_owner=True)
GUEST = Caller(user_id="telegram:9", source_channel="telegram")
GROUP = OWNER.replace(in_group=True, is_trusted_group=True)
VISITOR = OWNER.replace(is_remote_session=True)


async def say(host, key, text, caller=OWNER, **options):
    talk, run_id = host.services[CONVERSATIONS], f"chat:{uuid4()}"
    await talk.submit(Inbound(id=run_id, caller=caller, text=text, session_key=key, **options))
    assert (await talk.wait(caller, run_id)).status == "ok"
    await host.hooks.flush(10)


async def use(host, model, key, tool, arguments, caller=OWNER):
    model.add(Answer(calls=[(tool, arguments)]), "NO_REPLY")
    await say(host, key, "Go.", caller)
    return model.requests[-1].last


async def test_both_sides_go_in_and_nothing_else(honcho, claw, model):
    host = await claw.start(model.config, honcho.config())
    model.add(Answer(calls=[("read", {"path": "SOUL.md"})], thinking="hm"), "<think>x</think>Hi.")
    await say(host, "main", f"Hello\0 {honcho.key}", context="envelope")
    await honcho.until(lambda: honcho.messages)
    assert honcho.said() == [
        ("owner", host.secrets.redact(f"Hello {honcho.key}")),
        ("agent-main", "Hi."),
    ]
    assert honcho.key not in honcho.said()[0][1]


async def test_another_agent_knows_the_user_and_its_prompt_stays_the_same(
    honcho, claw, model, clock
):
    agents = {"agents": {"list": [{"id": "main"}, {"id": "work"}]}}
    host = await claw.start(model.config, honcho.config(), agents, clock=clock)
    model.add("Noted.")
    await say(host, "main", "I keep bees.")
    await honcho.until(lambda: honcho.messages)
    key = "agent:work:main"
    found = await use(host, model, key, "honcho_search_messages", {"query": "bees"})
    assert found.split("\n")[0].endswith("with agent main] user: I keep bees.")
    assert "concluded: I keep bees." in await use(host, model, key, "honcho_context", {})
    assert "bees" in await use(host, model, key, "honcho_ask", {"question": "Hobbies?"})
    (system,) = {request.system for request in model.requests[1:]}
    assert "concluded: I keep bees." in system


@pytest.mark.parametrize("caller", [GUEST, GROUP, VISITOR])
async def test_guests_and_groups_neither_give_nor_get(honcho, claw, model, clock, caller):
    host = await claw.start(
        model.config, honcho.config(), {"tools": {"guestAllow": ["honcho*"]}}, clock=clock
    )
    model.add("Noted.")
    await say(host, "main", "I keep bees.")
    await honcho.until(lambda: honcho.messages)
    for tool, arguments in [
        ("honcho_context", {}),
        ("honcho_search_messages", {"query": "hobby"}),
        ("honcho_ask", {"question": "Hobby?"}),
    ]:
        assert "not open" in await use(host, model, "other", tool, arguments, caller)
    assert b"bees" not in model.requests[-1].raw
    model.add("Bye.")
    await say(host, "main", "Bye?")
    await honcho.until(lambda: len(honcho.messages) >= 4)
    assert [text for _, text in honcho.said()] == ["I keep bees.", "Noted.", "Bye?", "Bye."]


@pytest.mark.parametrize("aliases", [{}, {"telegram:7": "owner"}])
async def test_two_owners_are_two_people_unless_aliased(honcho, claw, model, clock, aliases):
    host = await claw.start(model.config, honcho.config(aliases=aliases), clock=clock)
    model.add("Noted.")
    await say(host, "main", "I keep bees.")
    await honcho.until(lambda: honcho.messages)
    found = await use(host, model, "phone", "honcho_search_messages", {"query": "hobby"}, PARTNER)
    assert ("bees" in found, "bees" in model.requests[-1].system) == (bool(aliases),) * 2
    await honcho.until(lambda: len(honcho.messages) == 3)


async def test_news_from_the_gateway_is_not_put_in_the_owners_mouth(honcho, claw, model):
    host = await claw.start(model.config, honcho.config())
    model.add("NO_REPLY", "It is done.")
    await say(host, "main", "Anything to do?", from_system=True)
    await say(host, "main", "A job ended.", from_system=True)
    await honcho.until(lambda: honcho.messages)
    assert honcho.said() == [("gateway", "A job ended."), ("agent-main", "It is done.")]


async def test_a_backlog_survives_a_restart_and_goes_in_order(honcho, claw, model, clock):
    honcho.faults = {"": 503}
    host = await claw.start(model.config, honcho.config(), clock=clock)
    texts = [*(f"Message {number}" for number in range(55)), "x" * 30_000]
    for text in texts:
        model.add("Yes.")
        await say(host, "main", text)
    await host.stop()
    honcho.faults = {}
    await claw.start()
    await honcho.until(lambda: len(honcho.messages) >= 113)
    assert "".join(text for _, text in honcho.said()) == "".join(f"{t}Yes." for t in texts)


async def test_the_backlog_is_bounded(honcho, claw, model, clock, monkeypatch):
    monkeypatch.setattr("openclaw_memory_honcho.outbox.MAX_WAITING", 2)
    honcho.faults = {"": 503}
    host = await claw.start(model.config, honcho.config(), clock=clock)
    model.add("A.", "B.")
    await say(host, "main", "a")
    await say(host, "main", "b")
    await host.stop()
    honcho.faults = {}
    await claw.start()
    await honcho.until(lambda: honcho.messages)
    assert [text for _, text in honcho.said()] == ["b", "B."]


@pytest.mark.parametrize("fault", ["lose", 500])
async def test_a_send_with_no_answer_arrives_once(honcho, claw, model, clock, fault):
    honcho.faults = {"/messages": fault}
    host = await claw.start(model.config, honcho.config(), clock=clock)
    model.add("A.", "B.")
    await say(host, "main", "a")
    await honcho.until(lambda: any(each[0].endswith("/messages") for each in honcho.requests))
    honcho.faults = {}
    await say(host, "main", "b")
    await clock.expire(5)
    await honcho.until(lambda: ("agent-main", "B.") in honcho.said())
    assert [text for _, text in honcho.said()] == ["a", "A.", "b", "B."]


async def test_a_refused_turn_does_not_block_the_next(honcho, claw, model):
    honcho.faults = {"/messages": 422}
    host = await claw.start(model.config, honcho.config())
    model.add("A.", "B.")
    await say(host, "main", "a")
    await honcho.until(lambda: any(each[0].endswith("/messages") for each in honcho.requests))
    honcho.faults = {}
    await say(host, "main", "b")
    await honcho.until(lambda: honcho.messages)
    assert [text for _, text in honcho.said()] == ["b", "B."]


async def test_a_silent_server_delays_one_first_turn_by_two_seconds(honcho, claw, model, clock):
    honcho.faults = {"": "hang"}
    host = await claw.start(model.config, honcho.config(), clock=clock)
    model.add("A.", "B.", "C.")
    first = asyncio.create_task(say(host, "main", "a"))
    await clock.expire(2)
    await first
    await say(host, "main", "b")
    await say(host, "other", "c")


async def test_a_deleted_conversation_is_deleted_there_too(honcho, claw, model):
    host = await claw.start(model.config, honcho.config())
    talk = host.services[CONVERSATIONS]
    model.add("A.", "B.", "C.")
    await say(host, "trip", "a")
    await talk.reset(OWNER, "trip")
    await say(host, "trip", "b")
    await say(host, "main", "c")
    await honcho.until(lambda: len(honcho.messages) == 6)
    await talk.delete(OWNER, "trip", transcript=True)
    await honcho.until(lambda: len(honcho.messages) <= 2)
    assert [text for _, text in honcho.said()] == ["c", "C."]


async def test_switching_it_off_takes_effect_at_once(honcho, claw, model):
    host = await claw.start(model.config, honcho.config())
    model.add("A.", "B.")
    for text, is_on in (("a", False), ("b", True)):
        claw.configure(honcho.config(conversations=is_on))
        await host.refresh_config()
        await say(host, "main", text)
    await honcho.until(lambda: honcho.messages)
    assert [text for _, text in honcho.said()] == ["b", "B."]
