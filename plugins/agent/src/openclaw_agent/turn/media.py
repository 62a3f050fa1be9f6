"""Sends the files that a reply names in `MEDIA:` lines."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from openclaw import ClawError, ToolCall
from openclaw_agent.gate.gate import ToolGate
from openclaw_agent.replies.shaping import file_line
from openclaw_agent.turn.state import RunState
from openclaw_commons.text import one_line

MAX_FILES = 10
SHARING_TOOL = "share_file"


async def attach_files(state: RunState, named: Sequence[str], gate: ToolGate) -> None:
    """A chat gets the file, a caller on another machine a link, and anyone else its path."""
    run, files, lines = state.run, [], []
    seen = set[Path]()
    for name in named[:MAX_FILES]:
        try:
            if (path := await gate.readable_file(name)) in seen:
                continue
            seen.add(path)
            if run.reply_to:
                files.append(path)
            elif run.caller.hops and SHARING_TOOL in gate.tools:
                call = ToolCall(id="media", name=SHARING_TOOL, arguments={"path": name})
                if (result := await gate.run(call, may_ask=False)).is_error:
                    raise ClawError(result.text)
            else:
                lines.append(file_line(name))  # As the history has it.
                if not (run.caller.is_guest or Path(name).is_absolute()):
                    lines.append(file_line(str(path), "Full path"))
        except ClawError as error:
            lines.append(f"Note: a file was not sent. {one_line(str(error), 300)}")
    if len(named) > MAX_FILES:
        lines.append(f"Note: only the first {MAX_FILES} files go with a reply.")
    state.files, state.file_lines = files, lines  # Only now: a run that is stopped sends none.
