"""The record is bounded, holds no secrets, and adds up."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from openclaw import TRACES, RpcError, Trace
from openclaw_testkit import Answer, Failure, eventually


def publish_trace(host, id, stage, sentence="A step.", **data):
    host.events.publish(TRACES, Trace(message_id=id, stage=stage, text=sentence, data=data))


def count(claw, table):
    with closing(sqlite3.connect(claw.paths.data / "ledger.sqlite")) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def on_disk(claw):
    return b"".join(each.read_bytes() for each in claw.paths.data.glob("ledger.sqlite*"))


async def test_usage_by_day_agent_channel_and_model(claw, model, telegram, settled):
    agents = {"list": [{"id": "main"}, {"id": "work", "model": "scripted/other"}]}
    cost = {"input": 1000, "output": 2000}
    models = [{"id": "test", "cost": cost}, {"id": "other"}]
    providers = {"models": {"providers": {"scripted": {"models": models}}}}
    host = await claw.start({"agents": agents}, providers)
    client = await claw.connect()
    await client.ask("one", agentId="work")
    telegram.say(11, "two")
    story = await settled(client, "two")
    [call] = [each["data"] for each in story["steps"] if each["stage"] == "model"]
    dollars = call["input"] / 1000 + call["output"] / 500

    live = (await claw.run("usage", "--json")).json()
    await host.stop()
    assert (await claw.run("usage", "--json")).json() == live

    assert call["input"] == model.requests[1].tokens
    assert [each["calls"] for each in live["days"]] == [0] * 6 + [2]
    for group, known, unknown in (
        ("agents", "main", "work"),
        ("channels", "telegram", "cli"),
        ("models", "scripted/test", "scripted/other"),
    ):
        costs = {each["name"]: each["cost"] for each in live[group]}
        assert costs == {known: pytest.approx(dollars), unknown: None}
    lines = (await claw.run("usage")).stdout.splitlines()
    assert next(each for each in lines if each.startswith("scripted/other")).endswith("  unknown")
    assert next(each for each in lines if each.startswith("In all")).endswith(" + unknown")
    assert "0 of 2,000,000 tokens" in lines[-1]


@pytest.mark.heavy("kill")
async def test_spend_survives_a_kill(claw, model):
    claw.configure(model.config, {"budgets": {"gateway": {"tokens": 10}}})
    gateway = await claw.up()
    await (await claw.connect()).ask("one")
    await eventually(lambda: b"scripted/test" in on_disk(claw) and count(claw, "spend"), 30)
    await gateway.kill()

    await claw.up()
    with pytest.raises(RpcError, match="budget"):
        await (await claw.connect()).ask("two")


async def test_with_nothing_on_record_the_commands_say_so_and_write_nothing(claw):
    claw.configure({})
    for command in ("why", "usage"):
        told = await claw.run(command)
        assert told.code == 1 and "nothing is on record" in told.stderr
    await (await claw.start()).stop()
    assert not on_disk(claw)


async def test_no_secret_is_kept(claw, model):
    host = await claw.start(model.config)
    host.secrets.add("correct horse battery")
    client = await claw.connect()
    model.add(
        Answer(calls=[("read", {"path": "private-name.txt"})]),
        "A private reply.",
        Failure(400, "bad key scripted-key"),
    )
    await client.ask("use sk-pasted0123456789abcdefgh and " + "x " * 45 + "correct horse battery")
    with pytest.raises(RpcError):
        await client.ask("again")
    publish_trace(
        host, "x", "note", "it is scripted-key", detail="scripted-key", nested={"a": "private"}
    )
    await host.stop()

    stored = on_disk(claw)
    assert b"use [hidden] and" in stored and b"bad key [redacted]" in stored
    for secret in (b"scripted-key", b"sk-pasted", b"correct", b"private"):
        assert secret not in stored


async def test_text_is_left_out_on_request_and_goes_with_its_session(claw, model):
    host = await claw.start(model.config)
    client = await claw.connect()
    await client.ask("my diary", sessionKey="diary")
    await client.ask("my list")
    await client.call("sessions.delete", key="diary")
    await client.call("ledger.recent")
    claw.configure({"ledger": {"keepText": False}})
    await host.refresh_config()
    await client.ask("my plan")

    messages = (await client.call("ledger.recent"))["messages"]
    assert [each.get("text") for each in messages] == [None, "my list", ""]


async def test_a_flood_of_strangers_pushes_out_only_strangers(claw, model):
    host = await claw.start(model.config, {"ledger": {"maxMessages": 50}})
    client = await claw.connect()
    await client.ask("mine")
    for number in range(1000):
        publish_trace(host, f"spam{number}", "admission", action="refuse", text="buy " * 10_000)

    messages = (await client.call("ledger.recent", limit=200))["messages"]

    assert [each["id"] for each in messages[:-1]] == [f"spam{n}" for n in range(999, 989, -1)]
    assert messages[-1]["text"] == "mine" and len(messages[0]["text"]) == 120


async def test_an_endless_run_keeps_its_beginning_and_its_end(claw, model):
    host = await claw.start(model.config)
    for number in range(1000):
        publish_trace(host, "long", "tool", f"{number} " + "x" * 100_000)

    steps = (await (await claw.connect()).call("ledger.why", id="long"))["steps"]

    assert [each["text"].split()[0] for each in steps] == [
        *map(str, range(100)),
        "800",
        *map(str, range(900, 1000)),
    ]
    assert steps[100]["stage"] == "gap" and len(steps[0]["text"]) <= 600


async def test_old_stories_go_and_their_spend_stays(claw, model, clock):
    host = await claw.start(model.config, {"ledger": {"maxMessages": 100}}, clock=clock)
    client = await claw.connect()
    for number in range(500):
        publish_trace(host, str(number), "accepted")
    await client.ask("old")
    await host.stop()
    assert count(claw, "stories") <= 101

    await clock.advance(31 * 86_400)
    host = await claw.start(clock=clock)
    publish_trace(host, "new", "accepted")
    await host.stop()
    assert [count(claw, table) for table in ("stories", "steps", "spend")] == [1, 1, 1]


async def test_a_turn_does_not_wait_for_a_ledger_that_is_locked(claw, model):
    await claw.start(model.config)
    client = await claw.connect()
    await client.call("ledger.recent")
    with closing(sqlite3.connect(claw.paths.data / "ledger.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        await client.ask("one")
        reading = asyncio.create_task(client.call("ledger.recent"))
        assert await client.ask("two") == "ok" and not reading.done()
    await reading
    assert (await client.call("ledger.usage"))["total"]["calls"] == 2


async def test_a_strangers_text_cannot_steer_the_terminal(claw, model):
    host = await claw.start(model.config)
    text = "\x1b[2J\ud83d hello\nAnswered."
    publish_trace(
        host, "odd\x1b", "admission", action="refuse", sender="\x07", channel="x", text=text
    )
    await host.stop()

    for arguments in ([], ["--list"]):
        told = (await claw.run("why", *arguments)).stdout
        assert "hello Answered." in told and not {"\x1b", "\x07"} & set(told)
