"""The silent turn that saves lasting notes before older messages are summarised."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from openclaw import Message, ModelRequest, ToolCall, ToolResult
from openclaw_agent.context.workspace import read_file
from openclaw_agent.gate.gate import ToolGate
from openclaw_agent.sessions.view import ModelView, result_of, user_message
from openclaw_agent.turn.limits import check_progress
from openclaw_agent.turn.loop import ModelStream, run_loop
from openclaw_agent.turn.models import RunModels

MAX_ROUNDS = 4

_NOTE_FILE = re.compile(r"(\./)?memory/\w[\w.-]*\.md")
_ASK = (
    "Older messages are about to be compacted. If this conversation holds facts, decisions or "
    "promises worth keeping that are not yet on disk, {how}. Do nothing else, then reply NO_REPLY."
)
_HOW = {
    "memory_save": "save them with `memory_save`",
    "write": "write them to memory/{date}.md; in this turn `write` appends",
}


def saving_instruction(gate: ToolGate) -> str | None:
    """Return how the model is to save notes with the tools that it has, if it can."""
    return next((how for name, how in _HOW.items() if name in gate.tools), None)


class _NotesOnly:
    """Nobody watches this turn, so it may read, and add to notes, and do nothing else."""

    def __init__(self, gate: ToolGate, workspace: Path) -> None:
        self._gate, self._workspace = gate, workspace
        self.is_read_only = gate.is_read_only

    async def run(self, call: ToolCall) -> ToolResult:
        if not self.is_read_only(call) and call.name != "memory_save":
            path, content = call.arguments.get("path"), call.arguments.get("content")
            if call.name != "write" or not _NOTE_FILE.fullmatch(str(path)) or not content:
                return result_of(call, "Only notes can be saved in this turn.", is_error=True)
            earlier = await asyncio.to_thread(read_file, self._workspace / str(path))
            notes = f"{earlier.rstrip()}\n\n{content}" if earlier.strip() else content
            call = call.replace(arguments={"path": path, "content": notes})
        return await self._gate.run(call, may_ask=False)


async def save_notes(
    models: RunModels, gate: ToolGate, request: ModelRequest, workspace: Path, how: str
) -> None:
    """Run the silent turn. It shares the request's cached prefix, and is not recorded."""
    view, added = ModelView(), list[Message]()
    for message in (*request.messages, user_message(_ASK.format(how=how))):
        view.add(message)

    def model() -> ModelStream:
        check_progress(added, MAX_ROUNDS)
        return models.stream(replace(request, messages=view.messages), "memory-flush")

    async def record(messages: Sequence[Message]) -> None:
        added.extend(messages)
        for message in messages:
            view.add(message)

    tools = _NotesOnly(gate, workspace)
    await run_loop(model=model, tools=tools, record=record, emit=lambda _: None)
