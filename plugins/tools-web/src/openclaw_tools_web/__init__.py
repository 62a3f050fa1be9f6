"""The web_fetch and web_search tools."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Check, Extension, Settings, ToolSource
    from openclaw_tools_web import settings
    from openclaw_tools_web.engines import Brave, Searxng
    from openclaw_tools_web.tools import WebTools, check_search


@hookimpl
def register_config() -> type[Settings]:
    return settings.WebSettings


@hookimpl
async def register_tool_sources() -> list[ToolSource]:
    return [ToolSource("web", WebTools().list)]


@hookimpl
async def register_extensions() -> list[Extension]:
    return [Brave(), Searxng()]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("web", check_search)]
