import asyncio

import pytest

from openclaw import CONVERSATIONS, Caller, Inbound, RpcError
from openclaw_testkit import Answer


def queue(**rules):
    return {"messages": {"queue": {"debounceMs": 0, **rules}}}


@pytest.fixture
def busy(model, latch):
    async def busy(client):
        model.add(Answer(calls=[("wait", {})]))
        run = await client.send("first")
        await latch.entered.wait()
        return run

    return busy


async def test_steer_joins_the_run_after_its_tools(start, model, busy, latch, said, text_of):
    client = await start()
    run = await busy(client)
    steered = [await client.send("left"), await client.send("no, right")]

    latch.release.set()

    finals = [await client.final(each) for each in (run, *steered)]
    assert [text_of(each) for each in finals] == ["ok"] * 3
    assert [each.get("mergedInto") for each in finals] == [None, run, run]
    assert len(model.requests) == 2
    assert [each.role for each in model.requests[1].messages][-3:] == ["tool", "user", "user"]
    assert said(model.requests[1]) == ["first", "left", "no, right"]


async def test_a_message_too_late_to_steer_gets_its_own_turn(start, model, text_of):
    client = await start()
    model.add(Answer("one", hold=(hold := asyncio.Event())), "two")
    first = await client.send("first")
    await model.wait_for(1)
    second = await client.send("second")

    hold.set()

    assert [text_of(await client.final(each)) for each in (first, second)] == ["one", "two"]


async def test_followup_gives_each_message_a_turn_in_order(start, model, busy, latch, said):
    client = await start(queue(mode="followup"))
    await busy(client)
    runs = [await client.send("second"), await client.send("third")]

    latch.release.set()

    await client.final(runs[-1])
    assert [said(each)[-1] for each in model.requests] == ["first", "first", "second", "third"]


async def test_collect_waits_for_quiet_and_makes_one_turn(start, model, busy, latch, said, clock):
    client = await start(queue(mode="collect", debounceMs=1234), clock=clock)
    first = await busy(client)
    runs = [await client.send("second"), await client.send("third")]
    latch.release.set()
    await client.final(first)
    runs.append(await client.send("fourth"))
    assert len(model.requests) == 2

    await clock.expire(1.234)

    assert [(await client.final(each))["state"] for each in runs] == ["final"] * 3
    assert len(model.requests) == 3
    assert said(model.requests[2]) == ["first", "second", "third", "fourth"]


async def test_the_sessions_mode_beats_the_channels_which_beats_the_general(start):
    client = await start(queue(mode="followup", byChannel={"chat": "collect"}))
    owner = {"userId": "chat:1", "sourceChannel": "chat", "isOwner": True}

    async def on_channel(text):
        return (await client.call("test.say", text=text, key="dm", caller=owner))["text"]

    assert "is followup" in await client.ask("/queue")
    assert "is collect" in await on_channel("/queue")
    assert "is steer (debounce 2000 ms, cap 3" in await on_channel("/queue steer debounce:2s cap:3")
    assert "is followup" in await client.ask("/queue")
    assert "is collect" in await on_channel("/queue default")


async def test_a_channels_mode_decides_what_its_messages_do(start, model, busy, latch):
    client = await start(queue(byChannel={"chat": "followup"}))
    await busy(client)
    owner = {"userId": "chat:1", "sourceChannel": "chat", "isOwner": True}
    sent = await client.call("test.say", text="later", key="main", caller=owner, wait=False)

    latch.release.set()

    assert "mergedInto" not in await client.final(sent["runId"])
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    ("drop", "states", "heard"),
    [
        ("old", ["error", "final", "final"], ["b", "c"]),
        ("new", ["final", "final", "error"], ["a", "b"]),
        ("summarize", ["final", "final", "final"], ["a", "b", "c"]),
    ],
)
async def test_a_full_queue_still_ends_every_message(
    start, model, busy, latch, said, drop, states, heard
):
    client = await start(queue(mode="followup", cap=2, drop=drop))
    await busy(client)
    runs = [await client.send(text) for text in "abc"]

    latch.release.set()

    assert [(await client.final(each))["state"] for each in runs] == states
    assert said(model.requests[-1]) == ["first", *heard]


@pytest.mark.parametrize("mode", ["steer", "followup", "collect"])
async def test_a_message_the_instant_after_a_reply_is_answered(start, model, mode, clock, text_of):
    client = await start(queue(mode=mode, debounceMs=500), clock=clock)
    model.respond = lambda request: request.last.split()[-1]

    for number in range(20):
        assert text_of(await client.final(await client.send(f"n{number}"))) == f"n{number}"


async def test_stop_skips_the_queue_and_ends_all_that_waits(start, model, busy):
    client = await start(queue(mode="followup"))
    runs = [await busy(client), await client.send("second")]

    assert "Stopped 2" in await client.ask("/stop")

    assert [(await client.final(each))["state"] for each in runs] == ["aborted"] * 2
    assert await client.ask("third") == "ok"
    assert await client.ask("/stop") == "Nothing is running."


async def test_steering_does_not_jump_over_a_queued_reset(start, model, busy, latch, said):
    client = await start()
    await busy(client)
    await client.send("/new")
    last = await client.send("fresh")

    latch.release.set()

    await client.final(last)
    assert said(model.requests[-1]) == ["fresh"]


async def test_sessions_run_side_by_side_up_to_the_cap(start, model, claw, said):
    client = await start({"agents": {"defaults": {"maxConcurrent": 2}}})
    holds = [asyncio.Event() for _ in range(3)]
    model.add(*(Answer("ok", hold=hold) for hold in holds))
    runs = [await client.send(key, sessionKey=key) for key in "abc"]
    await model.wait_for(2)
    await claw.hooks.wait_for("before_model_resolve", 3)
    await client.call("health")
    assert len(claw.hooks.of("model_call_started")) == 2

    holds[0].set()

    await model.wait_for(3)
    for hold in holds:
        hold.set()
    assert [(await client.final(each))["state"] for each in runs] == ["final"] * 3
    assert sorted(said(each) for each in model.requests) == [["a"], ["b"], ["c"]]


async def test_a_key_sent_many_times_at_once_runs_once(start, model):
    client = await start()

    await asyncio.gather(*(client.send("hi", idempotencyKey="same") for _ in range(10)))

    await client.final("same")
    await client.ask("next")
    assert len(model.requests) == 2


async def news(host):
    owner = Caller(user_id="owner", source_channel="gateway", is_owner=True)
    message = Inbound(id="news", caller=owner, text="a job ended", from_system=True)
    await host.services[CONVERSATIONS].submit(message)


async def test_a_persons_message_does_not_join_a_turn_of_news(start, model, latch):
    client = await start()
    model.add(Answer(calls=[("wait", {})]))
    await news(start.host)
    await latch.entered.wait()
    run = await client.send("hello")

    latch.release.set()

    assert "mergedInto" not in await client.final(run)


async def test_waiting_news_does_not_hold_back_a_correction(start, model, busy, latch, said):
    client = await start()
    run = await busy(client)
    await news(start.host)
    correction = await client.send("no, left")

    latch.release.set()

    assert (await client.final(correction)).get("mergedInto") == run
    await client.final("news")
    assert said(model.requests[-1]) == ["first", "no, left", "a job ended"]


async def test_a_message_after_stop_does_not_wait_out_the_debounce(start, busy, latch, clock):
    client = await start(queue(mode="collect", debounceMs=600_000), clock=clock)
    first = await busy(client)
    await client.send("second")
    latch.release.set()
    await client.final(first)

    assert await client.ask("/stop") == "Stopped."

    assert await client.ask("third") == "ok"


async def test_waiting_attachments_are_bounded_in_bytes(start, busy, monkeypatch):
    monkeypatch.setattr("openclaw_agent.runtime.MAX_UNFINISHED_BYTES", 50_000)
    client = await start()
    await busy(client)
    file = [{"fileName": "a", "content": "AAAA" * 10_000}]
    await client.send("one", attachments=file)

    with pytest.raises(RpcError, match="too many messages are waiting"):
        await client.send("two", attachments=file)

    await client.ask("/stop")
    assert await client.ask("three", attachments=file) == "ok"


async def test_sessions_steer_replaces_the_run_and_a_retry_stops_nothing(start, model, busy, said):
    client = await start()
    first = await busy(client)
    model.add(Answer("ok", hold=(hold := asyncio.Event())))
    params = {"key": "main", "message": "instead", "idempotencyKey": "second"}

    await client.call("sessions.steer", **params)
    await model.wait_for(2)
    await client.call("sessions.steer", **params)
    hold.set()

    assert [(await client.final(each))["state"] for each in (first, "second")] == [
        "aborted",
        "final",
    ]
    assert said(model.requests[1]) == ["first", "instead"]


async def test_a_run_that_waits_for_a_tool_holds_up_no_other(start, busy, latch):
    client = await start({"agents": {"defaults": {"maxConcurrent": 1}}})
    await busy(client)

    assert await client.ask("hi", sessionKey="other") == "ok"
