"""The loop alone, with a scripted model, tools, transcript and inbox."""

import asyncio

import pytest

from openclaw import AssistantMessage, Text, TextDelta, ToolCall, ToolResult, UserMessage
from openclaw_agent.turn.loop import run_loop


def says(text):
    return AssistantMessage(content=(Text(text=text),))


def calls(*names):
    return AssistantMessage(content=tuple(ToolCall(id=n, name=n, arguments={}) for n in names))


class ScriptedRun:
    """All that the loop is handed. A tool whose name starts with `read` is read-only."""

    def __init__(self, *replies):
        self.replies = list(replies)
        self.transcript, self.inbox, self.requests, self.steps, self.log = [], [], [], [], []
        self.started = asyncio.Event()
        self.tool_waits = {}
        self.open_streams = 0

    async def loop(self):
        await run_loop(
            model=self.model,
            tools=self,
            record=self.record,
            steer=self.steer,
            emit=self.steps.append,
        )

    async def model(self):
        self.requests.append([each.text for each in self.transcript])
        self.open_streams += 1
        try:
            if isinstance(reply := self.replies.pop(0), Exception):
                raise reply
            if reply.text:
                yield TextDelta(text=reply.text)
            yield reply
        finally:
            self.open_streams -= 1

    def is_read_only(self, call):
        return call.name.startswith("read")

    async def run(self, call):
        self.log.append(f"start {call.name}")
        self.started.set()
        await self.tool_waits.get(call.name, lambda: asyncio.sleep(0))()
        self.log.append(f"end {call.name}")
        content = (Text(text=call.name),)
        is_error = call.name == "fail"
        return ToolResult(
            content=content, tool_call_id=call.id, tool_name=call.name, is_error=is_error
        )

    async def record(self, messages):
        await asyncio.sleep(0)
        self.transcript += messages
        self.log.append("record " + " ".join(each.text or "calls" for each in messages))

    async def steer(self):
        while self.inbox:
            self.transcript.append(UserMessage(content=(Text(text=self.inbox.pop(0)),)))


async def test_a_reply_without_calls_ends_it_and_leaves_the_inbox_alone():
    run = ScriptedRun(says("hello"), says("never asked for"))
    run.inbox.append("later")

    await run.loop()

    assert run.transcript == [says("hello")]
    assert [type(step).__name__ for step in run.steps] == ["TextDelta", "MessageEnded"]
    assert run.inbox == ["later"]


async def test_a_call_is_recorded_before_it_runs_and_its_result_before_the_next():
    run = ScriptedRun(calls("write", "send"), says("done"))

    await run.loop()

    assert run.log == [
        "record calls",
        *("start write", "end write", "record write"),
        *("start send", "end send", "record send"),
        "record done",
    ]
    assert [type(step).__name__ for step in run.steps] == [
        "MessageEnded",
        *("ToolStarted", "ToolEnded") * 2,
        *("TextDelta", "MessageEnded"),
    ]


async def test_only_neighbouring_read_only_calls_overlap_and_results_keep_their_order():
    run = ScriptedRun(calls("read1", "read2", "write", "read3"), says("done"))
    second_ran = asyncio.Event()

    async def let_the_first_go():
        second_ran.set()

    run.tool_waits = {"read1": second_ran.wait, "read2": let_the_first_go}

    await run.loop()

    assert run.log[1:-1] == [
        *("start read1", "start read2", "end read2", "end read1", "record read1 read2"),
        *("start write", "end write", "record write"),
        *("start read3", "end read3", "record read3"),
    ]


async def test_the_model_sees_a_failed_call_and_new_messages_after_all_results():
    run = ScriptedRun(calls("fail", "write"), says("done"))
    run.inbox.append("use the other file")

    await run.loop()

    assert run.requests == [[], ["", "fail", "write", "use the other file"]]


async def test_a_call_that_cannot_be_recorded_never_runs():
    async def full_disk(messages):
        raise OSError("no space")

    run = ScriptedRun(calls("write"))
    run.record = full_disk

    with pytest.raises(OSError, match="no space"):
        await run.loop()

    assert (run.log, run.steps, run.open_streams) == ([], [], 0)


async def test_a_models_failure_ends_it_with_earlier_results_recorded():
    run = ScriptedRun(calls("write"), ConnectionError("gone"))

    with pytest.raises(ConnectionError):
        await run.loop()

    assert run.log[-1] == "record write"


async def test_cancelling_it_leaves_the_call_recorded_and_starts_no_other():
    run = ScriptedRun(calls("write", "send"))
    run.tool_waits["write"] = asyncio.Event().wait
    task = asyncio.create_task(run.loop())
    await run.started.wait()

    task.cancel()
    await asyncio.wait([task])

    assert task.cancelled()
    assert run.log == ["record calls", "start write"]
