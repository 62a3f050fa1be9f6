"""Keeps a model from writing back the mask that it was shown in place of a secret."""

import asyncio
from contextlib import suppress

from openclaw import CONVERSATIONS, MASK, Block, Host, Run, ToolCall, ToolContext, ToolError
from openclaw_commons.confinement import confine
from openclaw_tools.files import MAX_EDIT_BYTES

MAX_MESSAGES = 1000

_REASON = (
    f"{MASK} stands for a secret that is hidden from you, and would be stored in its place. "
    "Leave the secret where it is: use edit on the text around it, or copy the file with a "
    "command. If you mean the word itself, write [REDACTED]."
)


async def review_masked_call(host: Host, call: ToolCall, run: Run) -> Block | None:
    """Block a call whose arguments hold the mask, unless that is a word of the user's own."""
    if (tool := host.registry.tools.get(call.name)) and tool.read_only:
        return None
    if call.name in ("write", "edit"):
        text = await asyncio.to_thread(_current_text, call, ToolContext(host, run))
        if host.secrets.redact(text) != text:
            return Block(_REASON)
        if MASK in text:
            return None
    return Block(_REASON) if await _was_shown(host, run) else None


def _current_text(call: ToolCall, context: ToolContext) -> str:
    with suppress(ToolError, OSError):  # The tool itself will say what is wrong.
        file = confine(str(call.arguments.get("path")), context, writing=True)
        if file.is_file():
            with file.open(encoding="utf-8", errors="replace") as stream:
                return stream.read(MAX_EDIT_BYTES)
    return ""


async def _was_shown(host: Host, run: Run) -> bool:
    history = await host.services[CONVERSATIONS].history(run.caller, run.session_key, MAX_MESSAGES)
    return any(each.message.role == "toolResult" and MASK in each.message.text for each in history)
