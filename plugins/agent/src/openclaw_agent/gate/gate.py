"""Policy, validation, guards and approval, in that order, and only then the tool."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from openclaw import (
    Ask,
    Block,
    ClawError,
    DeadlineExceeded,
    Host,
    Image,
    Text,
    Tool,
    ToolCall,
    ToolContext,
    ToolError,
    ToolResult,
    describe_error,
    did_you_mean,
)
from openclaw_agent.gate.approvals import require_approval
from openclaw_agent.pictures.fitting import PictureFitter
from openclaw_agent.queueing.slots import RunSlots
from openclaw_agent.sessions.store import AgentStore
from openclaw_agent.sessions.view import result_of
from openclaw_agent.tracing import trace
from openclaw_commons.confinement import confine
from openclaw_commons.text import abridge, well_formed
from openclaw_router.api import RunEventPublisher

log = logging.getLogger(__name__)

MAX_RESULT_CHARS = 100_000
MAX_AT_ONCE = 8
REVIEW_SECONDS = 10
CANCEL_GRACE_SECONDS = 1.5
QUICK_TOOL_SECONDS = 0.5
"""A run keeps its slot through a quicker call, so that it need not queue again after each."""


class ToolGate:
    """Judges and runs one run's tool calls. Any error before the tool starts refuses the call."""

    def __init__(
        self,
        host: Host,
        events: RunEventPublisher,
        store: AgentStore,
        slots: RunSlots,
        pictures: PictureFitter,
        window: int,
    ) -> None:
        self.tools: Mapping[str, Tool] = {}
        self.readable: Sequence[Path] = ()
        self._host, self._run, self._pictures = host, events.run, pictures
        self._require_approval = partial(require_approval, host, store, events)
        self._release_slot = partial(slots.release, events.run.id)
        # About a quarter of the window. A result that overflowed it would be summarised unread.
        self._max_chars = min(MAX_RESULT_CHARS, window)
        self._concurrent_calls = asyncio.Semaphore(MAX_AT_ONCE)

    def is_read_only(self, call: ToolCall) -> bool:
        return call.name in self.tools and self.tools[call.name].read_only

    async def run(self, call: ToolCall, *, may_ask: bool = True) -> ToolResult:
        context = ToolContext(self._host, self._run, self.readable)
        async with self._concurrent_calls:
            try:
                tool, final = await self._authorize(call, context, may_ask)
            except Exception as error:
                trace(self._host, self._run.id, "gate", f"{call.name}: {describe_error(error)}")
                result = self._failure(call, error)
            else:
                result = await self._execute(tool, final, context)
        content = await self._pictures.fit_blocks(result.content, self._run)
        # Whatever a hook returned, this is the answer to this call.
        return result.replace(
            content=tuple(map(self._bounded_text, content)) or (Text(text="(no output)"),),
            tool_call_id=call.id,
            tool_name=call.name,
            timestamp=self._host.clock.now_ms(),
        )

    async def readable_file(self, path: str) -> Path:
        """Return the file, if this run could `read` it unasked. Else raise why it could not."""
        context = ToolContext(self._host, self._run, self.readable)
        call = ToolCall(id="media", name="read", arguments={"path": path})
        _, call = await self._authorize(call, context, may_ask=False)
        file = await asyncio.to_thread(confine, call.arguments["path"], context, writing=False)
        if not await asyncio.to_thread(os.path.isfile, file):
            raise ToolError(f"{path} is not a file.")
        return file

    async def _authorize(
        self, call: ToolCall, context: ToolContext, may_ask: bool
    ) -> tuple[Tool, ToolCall]:
        """Return the call as it will really run, or raise why it will not."""
        if call.error:
            raise ToolError(f"The call was not run. Its arguments could not be read: {call.error}")
        if (tool := self.tools.get(call.name)) is None:
            hint = did_you_mean(call.name, self.tools)
            raise ToolError(f"The tool {call.name!r} is not available here.{hint}")
        call = call.replace(arguments=tool.validate(call.arguments))
        verdict = await self._host.hooks.guard(
            "before_tool_call", ToolCall, call=call, run=self._run
        )
        if verdict.block:
            raise ToolError(f"The call was blocked: {verdict.block.reason}")
        if verdict.value.name != call.name:
            raise ToolError("The call was blocked: a plugin may change its arguments, not its tool")
        call = call.replace(arguments=tool.validate(verdict.value.arguments))
        asks = list(verdict.asks)
        if tool.review:
            review = await self._invoke(tool.review, call, context, REVIEW_SECONDS)
            if isinstance(review, Block):
                raise ToolError(f"The call was blocked: {review.reason}")
            if isinstance(review, Ask):
                asks.append(review)
        if asks and not may_ask:
            raise ToolError("The call needs approval, and nobody can be asked just now.")
        if asks:
            self._release_slot()
            await self._require_approval(call, asks)
        return tool, call

    async def _execute(self, tool: Tool, call: ToolCall, context: ToolContext) -> ToolResult:
        timer = asyncio.get_running_loop().call_later(QUICK_TOOL_SECONDS, self._release_slot)
        try:
            output = await self._invoke(tool.run, call, context, tool.timeout)
            result = result_of(call, "").replace(content=_blocks(output))
        except Exception as error:
            result = self._failure(call, error)
        finally:
            timer.cancel()
        return await self._host.hooks.chain(
            "after_tool_call", ToolResult, result=result, call=call, run=self._run
        )

    async def _invoke(
        self,
        code: Callable[[dict[str, Any], ToolContext], Awaitable[Any]],
        call: ToolCall,
        context: ToolContext,
        seconds: float | None,
    ) -> Any:
        """Run a tool's code under a deadline. It is left behind if it will not stop."""

        async def attempt() -> Any:
            try:
                return await code(call.arguments, context)
            except DeadlineExceeded as error:  # One of the tool's own.
                raise ToolError(str(error)) from None
            except asyncio.CancelledError:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                raise ToolError("It was cancelled; its outcome is unknown.") from None

        try:
            return await self._host.tasks.run(call.name, attempt, seconds, CANCEL_GRACE_SECONDS)
        except DeadlineExceeded:
            raise ToolError(f"It timed out after {seconds:g} s; its outcome is unknown.") from None

    def _failure(self, call: ToolCall, error: Exception) -> ToolResult:
        if not isinstance(error, ClawError | OSError):
            log.error("the %s tool failed", call.name, exc_info=error)
        return result_of(call, well_formed(describe_error(error)), is_error=True)

    def _bounded_text(self, block: Text | Image) -> Text | Image:
        if isinstance(block, Image):
            return block
        text = self._host.secrets.redact(well_formed(block.text))
        return Text(text=abridge(text, self._max_chars) if text.strip() else "(no output)")


def _blocks(output: object) -> tuple[Text | Image, ...]:
    items = output if isinstance(output, list | tuple) and output else [output]
    if all(isinstance(item, Text | Image) for item in items):
        return tuple(items)  # type: ignore[arg-type]
    if output is None or isinstance(output, str):
        return (Text(text=well_formed(output or "")),)
    return (Text(text=to_json(output, fallback=str).decode()),)
