"""The tools. Each reaches only what Honcho has from the caller's own conversations."""

from typing import Annotated, Literal

from pydantic import StringConstraints

from openclaw import ToolContext, ToolError, tool
from openclaw_commons.text import abridge, one_line
from openclaw_memory_honcho.service import HONCHO, HonchoService

MAX_MESSAGES = 10
MESSAGE_CHARS = 600
ANSWER_CHARS = 6000
ASK_SECONDS = {"quick": 30.0, "thorough": 120.0}

Query = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


def _service_and_peer(context: ToolContext) -> tuple[HonchoService, str]:
    honcho = context.host.services[HONCHO]
    if not (user := honcho.peer_of(context.run.caller)):
        raise ToolError("Honcho is not open to this conversation.")
    return honcho, user


@tool(group="memory", read_only=True)
async def honcho_context(context: ToolContext, topic: Query | None = None) -> str:
    """Get what is known of the user, overall or on a topic."""
    honcho, user = _service_and_peer(context)
    return await honcho.profile(user, topic or "") or "Nothing is known yet."


@tool(group="memory", read_only=True)
async def honcho_search_messages(context: ToolContext, query: Query) -> str:
    """Search by meaning what the user and any of their agents said in earlier conversations."""
    honcho, user = _service_and_peer(context)
    async with honcho.client.use() as sdk:
        filters: dict[str, object] = {"metadata": {"user": user}}
        messages = await sdk.aio.search(honcho.client.sanitise(query), filters, MAX_MESSAGES)
    lines = [
        f"[{each.created_at:%Y-%m-%d}, with agent {each.metadata.get('agent')}] "
        f"{'user' if each.peer_id == user else each.peer_id}: "
        f"{one_line(each.content, MESSAGE_CHARS)}"
        for each in messages
        if each.metadata.get("user") == user
    ]
    return "\n".join(lines) or "No earlier message matches."


@tool(group="memory", read_only=True)
async def honcho_ask(
    context: ToolContext, question: Query, depth: Literal["quick", "thorough"] = "quick"
) -> str:
    """Have a question about the user answered from all that is known of them. It is slow."""
    honcho, user = _service_and_peer(context)
    async with honcho.client.use() as sdk:
        peer = await sdk.aio.peer(user)
    async with honcho.client.use(ASK_SECONDS[depth]):
        level = "minimal" if depth == "quick" else "high"
        answer = await peer.aio.chat(honcho.client.sanitise(question), reasoning_level=level)
    return abridge(answer or "Nothing is known of that.", ANSWER_CHARS)
