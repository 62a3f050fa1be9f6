"""Pages and A2UI surfaces that an agent shows."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Extension, Host, Method, Route, Service, Settings, SkillFolder, Tool, Topic
    from openclaw_canvas import addresses, service, settings, tool
    from openclaw_canvas.desktop import has_browser, present
    from openclaw_canvas.methods import issue_link, refresh_node_link
    from openclaw_canvas.web.routes import handle_request
    from openclaw_gateway import api as gateway
    from openclaw_node_host.api import NodeCommand
    from openclaw_webchat.api import Panel


@hookimpl
def register_config() -> type[Settings]:
    return settings.CanvasSettings


@hookimpl
async def register_services() -> list[Service[Any]]:
    return [
        Service(service.CANVAS, service.open_canvas),
        Service(gateway.SURFACE_URLS, service.open_surface_urls, after=(service.CANVAS,)),
    ]


@hookimpl
async def register_tools(host: Host) -> list[Tool]:
    return [tool.canvas] if _is_served(host) else []


@hookimpl
async def register_skills(host: Host) -> list[SkillFolder]:
    return [SkillFolder("canvas", Path(__file__).parent / "skills")] if _is_served(host) else []


@hookimpl
async def register_methods() -> list[Method[Any]]:
    return [
        Method("canvas.link", issue_link, scope="operator.read"),
        Method("node.canvas.capability.refresh", refresh_node_link, role="node"),
        Method("node.pluginSurface.refresh", refresh_node_link, role="node"),
    ]


@hookimpl
async def register_events() -> list[Topic[Any]]:
    return [service.CANVAS_EVENTS]


@hookimpl
async def register_routes(host: Host) -> list[Route]:
    handler = partial(handle_request, host)
    path = addresses.ROOT_PATH + "/{part:canvas|a2ui|view}/{path:.*}"
    by_link = addresses.LINK_PATH + "{token}" + path
    return [Route(path, handler), Route(by_link, handler, public=True)]


@hookimpl
async def register_extensions(host: Host) -> list[Extension]:
    if _is_served(host):
        title = {"en": "Canvas", "zh": "画布"}
        return [Panel("canvas", title, Path(__file__).parent / "panel", place="beside-chat")]
    return [NodeCommand("canvas.present", present, has_browser)] if _is_node(host) else []


@hookimpl
async def gateway_stop(host: Host) -> None:
    host.services[service.CANVAS].links.revoke()


def _is_node(host: Host) -> bool:
    """`claw node` listens on no port, so no browser could load a canvas from it."""
    return host.env.get("OPENCLAW_GATEWAY_BIND") == "socket"


def _is_served(host: Host) -> bool:
    return host.config.get(settings.CanvasSettings).enabled and not _is_node(host)
