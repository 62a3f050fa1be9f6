"""Reads HEARTBEAT.md, and decides whether it has any task."""

import re
from pathlib import Path

from openclaw import ClawError

NAME = "HEARTBEAT.md"
MAX_BYTES = 32_768

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?:(?:[\w-]+:|[ \t]).*\n)+---[ \t]*$", re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_UNDERLINED_HEADING = re.compile(r"^\w.*\n=+[ \t]*$", re.MULTILINE)
# A heading, a code fence, a ticked box, or a list marker with nothing after it.
_IDLE_LINE = re.compile(r"#.*|(?:```|~~~)[\w-]*|(?:[-*+]|\d+[.)])\s*\[[xX]\].*|\d+[.)]|[\W_]*")
# Upstream ends the file that it puts in each new workspace with a link to its manual.
_LINK_TO_THE_MANUAL = re.compile(r"^- \[[^\]\n]*\]\(/gateway/[\w/-]+\)[ \t]*$", re.MULTILINE)


def read_tasks(workspace: Path) -> str:
    """Return the file without its comments, or nothing if it has no task. This blocks."""
    file = workspace / NAME
    try:
        if not file.is_file():
            return ""
        if file.stat().st_size > MAX_BYTES:
            raise ClawError(f"{file} is over 32 KiB, and every heartbeat pays for it; shorten it")
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise ClawError(f"{file} cannot be read: {error.strerror}") from None
    if "\0" in text:
        raise ClawError(f"{file} is not UTF-8 text; save it again as UTF-8")
    for noise in (_FRONT_MATTER, _COMMENT, _LINK_TO_THE_MANUAL):
        text = noise.sub("", text)
    lines = _UNDERLINED_HEADING.sub("", text).split("\n")
    return "" if all(_IDLE_LINE.fullmatch(line.strip()) for line in lines) else text.strip()
