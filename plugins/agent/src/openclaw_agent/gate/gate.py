"""Policy, validation, guards and approval, in that order, and only then the tool."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from openclaw import (
    Ask,
    Block,
    ClawError,
    Image,
    Run,
    RunStep,
    Text,
    Tool,
    ToolCall,
    ToolContext,
    ToolError,
    ToolResult,
    describe_error,
    did_you_mean,
)
from openclaw_agent.parts import Parts
from openclaw_agent.sessions.view import result_of
from openclaw_commons.confinement import confine
from openclaw_commons.text import abridge

log = logging.getLogger(__name__)

MAX_RESULT_CHARS = 100_000
MAX_AT_ONCE = 8
REVIEW_SECONDS = 10
CANCEL_GRACE_SECONDS = 1.5


class Gate:
    def __init__(
        self,
        parts: Parts,
        run: Run,
        tools: Mapping[str, Tool],
        emit: Callable[[RunStep], None],
        window: int,
    ) -> None:
        self.tools = tools
        self.readable: Sequence[Path] = ()
        self._parts, self._host, self._run, self._emit = parts, parts.host, run, emit
        # About a quarter of the window. A result that overflowed it would be summarised unread.
        self._max_chars = min(MAX_RESULT_CHARS, window)
        self._room = asyncio.Semaphore(MAX_AT_ONCE)

    def is_read_only(self, call: ToolCall) -> bool:
        return call.name in self.tools and self.tools[call.name].read_only

    async def run(self, call: ToolCall, *, may_ask: bool = True) -> ToolResult:
        context = ToolContext(self._host, self._run, self.readable)
        async with self._room:
            try:
                tool, final = await self._clear(call, context, may_ask)
            except Exception as error:
                self._parts.trace(self._run.id, "gate", f"{call.name}: {describe_error(error)}")
                result = self._failure(call, error)
            else:
                result = await self._execute(tool, final, context)
        content = await self._parts.pictures.fit_blocks(result.content, self._run)
        # Whatever a hook returned, this is the answer to this call.
        return result.replace(
            content=tuple(map(self._fit, content)) or (Text(text="(no output)"),),
            tool_call_id=call.id,
            tool_name=call.name,
            timestamp=self._host.clock.now_ms(),
        )

    async def readable_file(self, path: str) -> Path:
        """Return the file, if this run could `read` it unasked. Else raise why it could not."""
        context = ToolContext(self._host, self._run, self.readable)
        call = ToolCall(id="media", name="read", arguments={"path": path})
        _, call = await self._clear(call, context, may_ask=False)
        file = await asyncio.to_thread(confine, call.arguments["path"], context, writing=False)
        if not await asyncio.to_thread(os.path.isfile, file):
            raise ToolError(f"{path} is not a file.")
        return file

    async def _clear(
        self, call: ToolCall, context: ToolContext, may_ask: bool
    ) -> tuple[Tool, ToolCall]:
        """Return the call as it will really run, or raise why it will not."""
        if call.error:
            raise ToolError(f"The call was not run. Its arguments could not be read: {call.error}")
        if (tool := self.tools.get(call.name)) is None:
            hint = did_you_mean(call.name, self.tools)
            raise ToolError(f"The tool {call.name!r} is not available here.{hint}")
        call = call.replace(arguments=tool.validate(call.arguments))
        ruling = await self._host.hooks.guard(
            "before_tool_call", ToolCall, call=call, run=self._run
        )
        if ruling.block:
            raise ToolError(f"The call was blocked: {ruling.block.reason}")
        if ruling.value.name != call.name:
            raise ToolError("The call was blocked: a plugin may change its arguments, not its tool")
        call = call.replace(arguments=tool.validate(ruling.value.arguments))
        asks = list(ruling.asks)
        if tool.review:
            verdict = await self._bounded(tool.review(call.arguments, context), REVIEW_SECONDS)
            if isinstance(verdict, Block):
                raise ToolError(f"The call was blocked: {verdict.reason}")
            if isinstance(verdict, Ask):
                asks.append(verdict)
        if asks and not may_ask:
            raise ToolError("The call needs approval, and nobody can be asked just now.")
        if asks:
            self._parts.step_aside(self._run.id)
            await self._parts.clearance.clear(self._run, call, asks, self._emit)
        return tool, call

    async def _execute(self, tool: Tool, call: ToolCall, context: ToolContext) -> ToolResult:
        try:
            with self._parts.waiting_for_tool(self._run.id):
                output = await self._bounded(tool.run(call.arguments, context), tool.timeout)
            result = result_of(call, "").replace(content=_blocks(output))
        except Exception as error:
            result = self._failure(call, error)
        return await self._host.hooks.chain(
            "after_tool_call", ToolResult, result=result, call=call, run=self._run
        )

    async def _bounded(self, work: Awaitable[Any], seconds: float | None) -> Any:
        """Run a plugin's code in a task of its own, which is left behind if it will not stop."""
        task = asyncio.ensure_future(_contained(work))
        try:
            if seconds is None:
                await asyncio.wait([task])
            else:
                async with self._host.clock.timeout(seconds):
                    await asyncio.wait([task])
        except TimeoutError:
            raise ToolError(f"It timed out after {seconds:g} s; its outcome is unknown.") from None
        finally:
            if task.cancel():
                await asyncio.wait([task], timeout=CANCEL_GRACE_SECONDS)
        if task.cancelled():
            raise ToolError("It was cancelled; its outcome is unknown.")
        return task.result()

    def _failure(self, call: ToolCall, error: Exception) -> ToolResult:
        if not isinstance(error, ClawError | OSError):
            log.error("the %s tool failed", call.name, exc_info=error)
        return result_of(call, _encodable(describe_error(error)), is_error=True)

    def _fit(self, block: Text | Image) -> Text | Image:
        if isinstance(block, Image):
            return block
        text = self._host.secrets.redact(_encodable(block.text))
        return Text(text=abridge(text, self._max_chars) if text.strip() else "(no output)")


async def _contained(work: Awaitable[Any]) -> Any:
    try:
        return await work
    except SystemExit as error:  # From a task it would end the event loop.
        raise RuntimeError(repr(error)) from error


def _blocks(output: object) -> tuple[Text | Image, ...]:
    items = output if isinstance(output, list | tuple) and output else [output]
    if all(isinstance(item, Text | Image) for item in items):
        return tuple(items)  # type: ignore[arg-type]
    if output is None or isinstance(output, str):
        return (Text(text=_encodable(output or "")),)
    return (Text(text=to_json(output, fallback=str).decode()),)


def _encodable(text: str) -> str:
    """File names can hold lone surrogates, which no transcript or request could."""
    return text.encode(errors="replace").decode()
