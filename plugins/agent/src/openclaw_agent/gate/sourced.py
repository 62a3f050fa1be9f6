"""Tools from a `ToolSource`. A session keeps their descriptions, so its prompt stays the same."""

import logging
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

from openclaw import Host, Tool, ToolError
from openclaw_agent.sessions.entries import OfferedTool

log = logging.getLogger(__name__)

SOURCE_SECONDS = 15


async def sourced_tools(host: Host) -> dict[str, Tool]:
    """Return what the sources have now."""
    found: dict[str, Tool] = {}
    for source in list(host.registry.tool_sources.values()):
        try:
            async with host.clock.timeout(SOURCE_SECONDS):
                found = {tool.name: tool for tool in await source.list(host)} | found
        except Exception:
            log.exception("the tools of %s are left out", source.name)
    return found


def offers_of(tools: Mapping[str, Tool]) -> tuple[OfferedTool, ...]:
    return tuple(
        OfferedTool(**{name: getattr(tool, name) for name in OfferedTool.model_fields})
        for tool in tools.values()
    )


async def as_offered(host: Host, offers: Sequence[OfferedTool]) -> dict[str, Tool]:
    """Return today's tools under the descriptions that the session was given."""
    current = await sourced_tools(host) if offers else {}
    tools = {}
    for offer in offers:
        tool = tools[offer.name] = copy(current.get(offer.name) or _Withdrawn(offer))
        tool.description, tool.parameters = offer.description, offer.parameters
    return tools


class _Withdrawn(Tool):
    def __init__(self, offer: OfferedTool) -> None:
        super().__init__(self.validate, name=offer.name, guest_safe=offer.guest_safe)
        self.group = offer.group

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        raise ToolError(f"The tool {self.name!r} is no longer available. The call was not run.")
