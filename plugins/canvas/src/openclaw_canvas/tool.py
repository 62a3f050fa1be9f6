"""The `canvas` tool as the model sees it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from openclaw import Ask, ToolContext, lazy_imports, tool
from openclaw_canvas.addresses import is_web_address

with lazy_imports():  # It brings A2UI's models and a Markdown parser.
    from openclaw_canvas.actions import CanvasCall, perform

Action = Literal["present", "navigate", "hide", "a2ui_push", "a2ui_reset", "eval", "snapshot"]


async def _review(arguments: Mapping[str, Any], context: ToolContext) -> Ask | None:
    """Ask before running a script or opening a web address on a node: both leave the sandbox."""
    if not (node := arguments.get("node")) or context.run.caller.is_guest:
        return None
    if arguments["action"] == "eval":
        return Ask(f"Run a script in the web view on {node}: {arguments.get('javaScript')}")
    if is_web_address(url := arguments.get("url") or ""):
        return Ask(f"Open {url} on {node}")
    return None


@tool(group="ui", review=_review)
async def canvas(
    context: ToolContext,
    action: Action,
    url: Annotated[str, Field(description="A file in canvas/")] = "index.html",
    html: Annotated[str | None, Field(description="Saved to that file first")] = None,
    jsonl: Annotated[str | None, Field(description="A2UI 0.8 messages")] = None,
    node: str | None = None,
    javaScript: str | None = None,
) -> Any:
    """Show a web page or an A2UI form beside the chat, or on a node. Pages have no network and
    reload when you edit them. A2UI buttons message you; see the canvas skill. eval and snapshot
    need a node."""
    return await perform(context, CanvasCall(action, url, html, jsonl, javaScript), node)
