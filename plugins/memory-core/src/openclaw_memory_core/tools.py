"""The tools. Guests may use them all, since the caller decides what each can reach."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pydantic import PositiveInt

from openclaw import MemoryScope, Tool, ToolContext, ToolError, tool
from openclaw_memory_core.api import MEMORY, Reader

GET_LINES = 200
MAX_GET_CHARS = 20_000


@tool(
    group="memory",
    read_only=True,
    guest_safe=True,
    examples={
        "When is my sister's birthday?": {"query": "sister birthday"},
        "what was my blood type": {"query": "blood type"},
    },
)
async def memory_search(context: ToolContext, query: str, maxResults: int | None = None) -> str:
    """Search your notes by keywords or a whole question. Each passage cites path#lines."""
    memory = context.host.services[MEMORY]
    return (await memory.search(Reader.of(context.run), query, limit=maxResults)).render()


@tool(group="memory", read_only=True, guest_safe=True)
async def memory_query(context: ToolContext, query: str, scope: MemoryScope | None = None) -> str:
    """As memory_search, in one scope."""
    memory = context.host.services[MEMORY]
    return (await memory.search(Reader.of(context.run), query, scope=scope)).render()


@tool(
    group="memory",
    guest_safe=True,
    examples={"Remember that I prefer tea": {"text": "The user prefers tea.", "lasting": True}},
)
async def memory_save(
    context: ToolContext, text: str, lasting: bool = False, scope: MemoryScope | None = None
) -> str:
    """Add to today's note, or to MEMORY.md if lasting. Give scope only to share it with the
    organisation or keep it to this conversation."""
    memory = context.host.services[MEMORY]
    place = await memory.save(Reader.of(context.run), text, scope=scope, lasting=lasting)
    return f"Saved at {place}"


async def _get(
    context: ToolContext,
    path: str,
    start: PositiveInt | None = None,
    lines: PositiveInt | None = None,
) -> str:
    """Read lines of a memory file."""
    if cited := re.search(r"#L(\d{1,9})(?:-L?(\d{1,9}))?$", path):
        path = path[: cited.start()]
        if not start:
            start = int(cited[1])
            lines = lines or max(int(cited[2] or 0) - start + 1, 0)
    start, lines = start or 1, lines or GET_LINES
    text = await context.host.services[MEMORY].get(Reader.of(context.run), path)
    every = text.removesuffix("\n").split("\n")
    if start > len(every):
        raise ToolError(f"{path} has only {len(every)} lines")
    shown = "\n".join(every[start - 1 : start - 1 + lines])
    if len(shown) > MAX_GET_CHARS:
        whole, _, _ = shown[:MAX_GET_CHARS].rpartition("\n")
        shown = whole or f"{shown[:MAX_GET_CHARS]} [The rest of this line is left out.]"
    last = start + shown.count("\n")
    more = f"\n[It has {len(every)} lines. Go on from {last + 1}.]" if last < len(every) else ""
    return f"{path}#L{start}-L{last}\n{shown}{more}"


class _GetTool(Tool):
    """Offers `start` as `from`: models know it by that name, which is a keyword in Python."""

    @cached_property
    def parameters(self) -> dict[str, Any]:
        schema = Tool(self.function).parameters
        return schema | {"properties": _renamed(schema["properties"], "start", "from")}

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return _renamed(super().validate(_renamed(arguments, "from", "start")), "start", "from")

    async def run(self, arguments: Mapping[str, Any], context: ToolContext) -> Any:
        return await super().run(_renamed(arguments, "from", "start"), context)


def _renamed(values: Mapping[str, Any], old: str, new: str) -> dict[str, Any]:
    return {new if name == old else name: value for name, value in values.items()}


memory_get = _GetTool(_get, name="memory_get", group="memory", read_only=True, guest_safe=True)
