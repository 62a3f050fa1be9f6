"""Sending a file back to a caller who is on another machine."""

from __future__ import annotations

from collections.abc import Callable

from openclaw import Tool, ToolContext, ToolError
from openclaw_node_host.tapes import Tapes
from openclaw_nodes.api import MAX_FILES, hoist_file


def share_tool(tapes: Callable[[], Tapes]) -> Tool:
    async def share_file(context: ToolContext, path: str) -> str:
        """Send a file to the user, who is on another machine. It goes with your reply."""
        if not context.run.caller.hops:
            raise ToolError("The user is on this machine. Just tell them the path.")
        files = tapes().of(context.run.id).files
        if len(files) >= MAX_FILES:
            raise ToolError(f"A reply carries {MAX_FILES} files at most. Pack them into one.")
        files.append(parcel := await hoist_file(context, path))
        # Without its address, which would get the file past a guard that holds it back.
        return f"{parcel.name} goes with your reply. A link to it is added for you."

    return Tool(share_file, group="nodes", colleague_safe=True, timeout=600)
