"""The agent loop. It knows nothing of gateways, channels, hooks or disks."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing
from itertools import groupby
from typing import Protocol

from openclaw import (
    AssistantMessage,
    DraftDropped,
    Message,
    MessageEnded,
    RunStep,
    TextDelta,
    ThinkingDelta,
    ToolCall,
    ToolEnded,
    ToolResult,
    ToolStarted,
)

ModelStream = AsyncGenerator[TextDelta | ThinkingDelta | DraftDropped | AssistantMessage]


class ToolRunner(Protocol):
    def is_read_only(self, call: ToolCall) -> bool: ...

    async def run(self, call: ToolCall) -> ToolResult:
        """A call that is refused or fails gives an error result, never an exception."""


async def run_loop(
    *,
    model: Callable[[], ModelStream],
    tools: ToolRunner,
    record: Callable[[Sequence[Message]], Awaitable[None]],
    emit: Callable[[RunStep], None],
    steer: Callable[[], Awaitable[None]] | None = None,
) -> None:
    """Ask the model and run its tool calls, until it answers without any.

    `model` continues the conversation that `record` has been given. A call is recorded before
    it runs, so that after a crash it is known to have begun and is not run again. `steer` adds
    the messages that have come in meanwhile.
    """

    async def run_tool(call: ToolCall) -> ToolResult:
        emit(ToolStarted(call=call))
        result = await tools.run(call)
        emit(ToolEnded(result=result))
        return result

    while True:
        calls: Sequence[ToolCall] = ()
        async with aclosing(model()) as stream:
            async for item in stream:
                if isinstance(item, AssistantMessage):
                    calls = item.tool_calls
                    await record([item])
                    emit(MessageEnded())
                else:
                    emit(item)
        if not calls:
            return
        for batch in _batches(calls, tools):
            await record(await asyncio.gather(*map(run_tool, batch)))
        if steer:
            await steer()


def _batches(calls: Sequence[ToolCall], tools: ToolRunner) -> Iterator[Sequence[ToolCall]]:
    """Neighbouring read-only calls run side by side. Any other call runs alone, in its place."""
    for is_read_only, neighbours in groupby(calls, tools.is_read_only):
        if is_read_only:
            yield list(neighbours)
        else:
            yield from ([call] for call in neighbours)
