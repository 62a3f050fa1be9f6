"""Shortens replies that ran on without end, when they are read. The file keeps them whole."""

import mmap
import re

from pydantic_core import from_json

from openclaw import AssistantMessage, Message, Text
from openclaw_commons.text import abridge

LONGEST_REPLY_BYTES = 2 * 2**20
LONGEST_DRAFT_CHARS = 64_000
KEPT = 6000

_HALF_AN_ESCAPE = re.compile(r"\\+(u\w{0,3})?$")


def abridge_if_oversized(message: Message) -> Message:
    """Shorten an endless reply, which would be paid for on every later turn."""
    if not isinstance(message, AssistantMessage) or message.stop_reason in ("stop", "toolUse"):
        return message
    if message.usage:  # The server itself ended it.
        return message
    if len(message.text) <= (KEPT if message.stop_reason == "length" else LONGEST_DRAFT_CHARS):
        return message
    words = Text(text=abridge(message.text, KEPT, "This reply"))
    return message.replace(content=(words, *message.tool_calls))


def without_middle(data: mmap.mmap, start: int, end: int) -> bytes | None:
    """Join the two ends of a transcript's line, if it is a reply that no model's limit allows.

    Release 0.1.0 stored up to 128 MB of one, which takes several times that to parse.
    """
    if end - start <= LONGEST_REPLY_BYTES or b'"role":"assistant"' not in data[end - KEPT : end]:
        return None
    head = _HALF_AN_ESCAPE.sub("", data[start : start + KEPT].decode(errors="ignore"))
    tail = data[end - KEPT : end].decode(errors="ignore").lstrip('\\"')
    line = f"{head}\\n[This reply is truncated here: it has {end - start} bytes.]\\n{tail}".encode()
    try:
        from_json(line)
    except ValueError:  # The two ends are not both inside text.
        return None
    return line
