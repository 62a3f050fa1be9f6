"""The files that a reply names in `MEDIA:` lines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from openclaw import ClawError, Run, ToolCall
from openclaw_agent.gate.gate import Gate
from openclaw_commons.text import one_line

MAX_FILES = 10
SHARING_TOOL = "share_file"


@dataclass
class Enclosed:
    files: list[Path] = field(default_factory=list)
    """For a chat, which is sent them."""
    lines: list[str] = field(default_factory=list)
    """What the reply says of the others."""


async def enclose(named: Sequence[str], run: Run, gate: Gate) -> Enclosed:
    """A chat gets the file, a caller on another machine a link, and anyone else its path."""
    enclosed, seen = Enclosed(), set[Path]()
    for name in named[:MAX_FILES]:
        try:
            if (path := await gate.readable_file(name)) in seen:
                continue
            seen.add(path)
            if run.reply_to:
                enclosed.files.append(path)
            elif run.caller.hops and SHARING_TOOL in gate.tools:
                call = ToolCall(id="media", name=SHARING_TOOL, arguments={"path": name})
                if (result := await gate.run(call, may_ask=False)).is_error:
                    raise ClawError(result.text)
            else:
                enclosed.lines.append(file_line(name))  # As the history has it.
                if not (run.caller.is_guest or Path(name).is_absolute()):
                    enclosed.lines.append(file_line(str(path), "Full path"))
        except ClawError as error:
            enclosed.lines.append(f"Note: a file was not sent. {one_line(str(error), 300)}")
    if len(named) > MAX_FILES:
        enclosed.lines.append(f"Note: only the first {MAX_FILES} files go with a reply.")
    return enclosed


def file_line(path: str, label: str = "File") -> str:
    return f"{label}: `` {path} ``" if "`" in path else f"{label}: `{path}`"
