import asyncio
import json

import pytest

from openclaw import RpcError
from openclaw_testkit import Answer


def streamed(client):
    frames = (each["payload"] for each in client.events if each["event"] == "agent")
    return "".join(each["data"]["delta"] for each in frames if each["stream"] == "assistant")


@pytest.mark.parametrize(
    ("chunks", "shown"),
    [
        (["NO", "_RE", "PLY"], ""),
        (["no_reply\n"], ""),
        (["HEARTBEAT", "_OK"], ""),
        (["Done.\nNO", "_REPLY"], "Done."),
        (["NO"], "NO"),
        (["NO", "TE: hi"], "NOTE: hi"),
        (["Say NO_REPLY"], "Say NO_REPLY"),
        (["```\nNO_REPLY\n```"], "```\nNO_REPLY\n```"),
        (["<th", "ink>plan</", "think>Hel", "lo"], "Hello"),
        (["<think>plan</think>\n\nNO_REPLY"], ""),
        (["A <thinking>plan</thinking>B"], "A B"),
        (["Use `<think>` tags"], "Use `<think>` tags"),
        (["The <think> tag", " opens it"], "The <think> tag opens it"),
        (["<fin", "al>Noon.</", "final><|im_", "end|>"], "Noon."),
        (["[[reply_to_", "current]] Noon."], "Noon."),
        (["a < b", " <"], "a < b <"),
    ],
)
async def test_the_stream_the_reply_and_the_history_show_the_same(start, model, chunks, shown):
    client = await start()
    model.add(Answer(chunks=chunks))

    assert await client.ask("hi") == shown

    assert streamed(client) == shown
    assert "plan" not in json.dumps(client.events)
    replies = (await client.call("chat.history", sessionKey="main"))["messages"][1:]
    assert [each["content"][-1]["text"] for each in replies] == ([shown] if shown else [])


async def test_two_chats_at_once_get_only_their_own_text(start, model):
    client = await start({"agents": {"defaults": {"reasoningDefault": "on"}}})
    hold = asyncio.Event()
    model.respond = lambda r: Answer(
        chunks=["<think>", r.last[-1], "</think>", r.last[-1]], hold=hold
    )
    replies = asyncio.gather(*(client.ask(key, sessionKey=key) for key in "12"))
    await model.wait_for(2)
    hold.set()

    assert await replies == ["Reasoning:\n1\n\n1", "Reasoning:\n2\n\n2"]
    for frame in (each["payload"] for each in client.events if each["event"] == "agent"):
        assert frame["data"].get("delta", "") in ("", frame["sessionKey"][-1])


async def test_reasoning_is_shown_only_when_asked_for(start, model):
    client = await start()
    model.respond = lambda request: Answer("Four.", thinking="two and two")

    assert await client.ask("sum") == "Four."
    assert "two and two" not in json.dumps(client.events)
    await client.ask("/reasoning on")
    assert await client.ask("sum") == "Reasoning:\ntwo and two\n\nFour."


async def test_verbose_adds_tool_summaries_and_trace_the_figures(start, model):
    client = await start({"agents": {"defaults": {"verboseDefault": "on"}}})
    read = Answer(calls=[("read", {"path": "SOUL.md"})])
    model.add(read, "Read.", read, "Read.", read, "Read.")

    assert await client.ask("go") == '[read {"path": "SOUL.md"}]\n\nRead.'
    await client.ask("/verbose full")
    assert "# Character" in await client.ask("go")
    await client.ask("/verbose off")
    await client.ask("/trace on")
    assert (await client.ask("go")).startswith("Read.\n\n[trace: scripted/test; model calls: 2;")


async def test_a_failed_tool_is_reported_when_nothing_else_can_be_shown(start, model):
    client = await start()
    model.add(Answer(calls=[("read", {"path": "missing"})]), "", "")

    assert (await client.ask("go")).startswith("The read tool failed: ")


async def test_a_model_that_says_nothing_is_not_taken_for_silence(start, model):
    client = await start()
    model.add(Answer(thinking="hm", truncated=True))

    with pytest.raises(RpcError, match="ran out of output tokens"):
        await client.ask("go")

    assert await client.ask("again") == "ok"


async def test_running_out_of_tokens_after_a_tool_is_told_too(start, model):
    client = await start()
    model.add(Answer(calls=[("read", {"path": "SOUL.md"})]), Answer(thinking="hm", truncated=True))

    with pytest.raises(RpcError, match="ran out of output tokens"):
        await client.ask("go")


async def test_a_reply_that_was_cut_short_says_so(start, model):
    client = await start()
    model.add(Answer("The three steps are: one,", truncated=True))

    assert "ran out of output tokens" in await client.ask("go")


async def test_silence_is_silent_whatever_is_switched_on(start, model):
    shown = {"verboseDefault": "on", "reasoningDefault": "on", "traceDefault": "on"}
    client = await start({"agents": {"defaults": shown}})
    model.add(Answer(calls=[("read", {"path": "SOUL.md"})]), Answer("NO_REPLY", thinking="not me"))

    assert await client.ask("just chatting") == ""
