"""Replies that begin inside reasoning, say nothing, name files, or never end."""

import asyncio
import json

import pytest

from openclaw import Block, RpcError
from openclaw_testkit import Answer, Failure, plugin

LOOK = Answer(calls=[("read", {"path": "SOUL.md"})])


def texts_shown(client):
    frames = (each["payload"] for each in client.events if each["event"] == "agent")
    return [each["data"]["text"] for each in frames if each["stream"] == "assistant"]


def serving(model, api="openai-completions", **entry):
    provider = model.provider(api, models=[{"id": "test", "contextWindow": 200_000, **entry}])
    return {"models": {"providers": {"scripted": provider}}}


async def test_reasoning_with_no_opener_is_withdrawn_once_and_then_held_back(start, model):
    client = await start()
    model.respond = lambda _: "They want the time.</think>It is noon."

    assert await client.ask("time?") == "It is noon."
    shown = texts_shown(client)
    assert shown[0].startswith("They") and "" in shown and shown[-1] == "It is noon."

    for session, restart in (("other", False), ("main", True)):
        if restart:
            await start.host.stop()
            client = await start()
        client.events.clear()
        assert await client.ask("time?", sessionKey=session) == "It is noon."
        assert "They" not in json.dumps(client.events)


async def test_a_model_known_by_name_shows_no_reasoning_even_when_it_fails(start, model):
    model.models.append("deepseek-r1:8b")
    client = await start({"agents": {"defaults": {"model": "scripted/deepseek-r1:8b"}}})
    model.add("They want it.</think>Noon.", "Plain.", Answer("They want", error=Failure(400)))

    assert [await client.ask("time?") for _ in range(2)] == ["Noon.", "Plain."]
    await client.final(await client.send("time?"))

    assert texts_shown(client) == ["Noon.", "Plain."]


async def test_nothing_after_a_tool_gets_one_retry_and_then_a_notice(start, model):
    client = await start()
    model.add(LOOK, "", "Found it.", LOOK, "", "<think>hm</think>")

    assert await client.ask("go") == "Found it."
    assert "your reply was empty" in model.requests[-1].last
    assert await client.ask("again") == "Note: the model used its tools, and then wrote no reply."
    assert len(model.requests) == 6
    assert model.requests[-1].raw.count(b"your reply was empty") == 1


async def test_a_client_is_told_where_a_file_is(start, model, claw):
    client = await start()
    (claw.workspace / "a chart.png").write_bytes(b"png")
    model.add('Here.\nMEDIA: "./a chart.png"\nMEDIA:gone.png')

    reply = await client.ask("draw")

    path = (claw.workspace / "a chart.png").resolve()
    assert reply.split("\n\n") == [
        "Here.",
        "File: `./a chart.png`",
        f"Full path: `{path}`",
        "Note: a file was not sent. gone.png is not a file.",
    ]
    history = json.dumps(await client.call("chat.history", sessionKey="main"))
    assert "File: `./a chart.png`" in history and "MEDIA" not in history + str(client.events)


@pytest.mark.parametrize("by", ["policy", "guard"])
async def test_a_file_that_may_not_be_read_is_not_named(start, model, by):
    guard = plugin(before_tool_call=lambda: Block() if by == "guard" else None)
    client = await start({"tools": {"deny": ["read"] if by == "policy" else []}}, guard=guard)
    model.add("MEDIA:SOUL.md")

    assert (await client.ask("show")).startswith("Note: a file was not sent.")


@pytest.mark.parametrize("api", ["openai-completions", "anthropic-messages", "ollama"])
async def test_an_endless_text_is_cut_and_the_next_message_is_cheap(start, model, api):
    client = await start(serving(model, api, maxTokens=4000))
    model.add(Answer(chunks=["again " * 100] * 100, hold=asyncio.Event()))

    reply = await client.ask("go")

    assert 31_000 < len(reply) < 33_000 and reply.endswith("so this is cut short.")
    assert await client.ask("hi") == "ok"
    first, second = model.requests
    assert len(second.raw) - len(first.raw) < 7000


async def test_endless_thinking_is_cut(start, model):
    client = await start(serving(model, maxTokens=100))
    model.add(Answer(thinking="hm " * 500, hold=asyncio.Event()))

    with pytest.raises(RpcError, match="ran out of output tokens"):
        await client.ask("go")


@pytest.mark.parametrize("api", ["openai-completions", "anthropic-messages"])
async def test_endless_arguments_are_cut_and_never_run(start, model, api):
    client = await start(serving(model, api, maxTokens=100))
    endless = '{"path": "a.txt", "content": "' + "again " * 10_000
    model.add(Answer(calls=[("write", endless)], break_off=True), "Sorry.")

    assert await client.ask("go") == "Sorry."
    assert "reached its output limit" in model.requests[-1].last


@pytest.mark.parametrize("piece", ["again ", '猫\\"\n', "\x01"])
@pytest.mark.parametrize("count", [100_000, 2_500_000])
async def test_an_endless_reply_that_was_stored_whole_is_cheap_too(
    start, model, claw, piece, count
):
    client = await start(serving(model, contextWindow=16_000))
    await client.ask("go")
    await start.host.stop()
    [file] = claw.paths.state.glob("agents/*/sessions/*.jsonl")
    *lines, last = file.read_text().splitlines()
    entry = json.loads(last)
    entry["message"] = {  # As 0.1.0 ended such a run.
        "content": [{"type": "text", "text": piece * count}],
        "timestamp": entry["message"]["timestamp"],
        "role": "assistant",
        "api": "",
        "provider": "",
        "model": "",
        "stopReason": "error",
        "errorMessage": "the reply is over 128 MB",
    }
    last = json.dumps(entry, ensure_ascii=False, separators=(",", ":"))
    file.write_text(stored := "\n".join([*lines, last, ""]), encoding="utf-8")
    client = await start(serving(model, contextWindow=16_000))

    assert await client.ask("hi") == "ok"

    assert len(model.requests) == 2 and b"This reply is truncated here" in model.requests[1].raw
    history = await client.call("chat.history", sessionKey="main")
    assert len(history["messages"]) == 4
    assert file.read_text(encoding="utf-8").startswith(stored)
