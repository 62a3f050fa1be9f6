"""The RPC methods that issue and renew access links."""

from typing import Literal

from openclaw import MethodCall, RpcError, Value
from openclaw_canvas.links import LIFETIME_SECONDS, AccessLink
from openclaw_canvas.service import CANVAS


class CanvasLinkParams(Value):
    agent_id: str | None = None
    renew: str | None = None
    """The `token` of an earlier link, to keep its address if the gateway still knows it."""


class CanvasLink(Value):
    token: str
    view: str
    """The path of a page that shows whatever the agent last presented."""
    base: str
    """Put it before `/__openclaw__/canvas/` or `/__openclaw__/a2ui/`."""
    expires_in_ms: int


class SurfaceRefreshParams(Value):
    surface: Literal["canvas"] = "canvas"


class SurfaceRefreshed(Value):
    """It has the fields of both protocols."""

    surface: str = "canvas"
    plugin_surface_urls: dict[str, str]
    expires_at_ms: int
    canvas_host_url: str
    canvas_capability: str
    canvas_capability_expires_at_ms: int


async def issue_link(call: MethodCall, params: CanvasLinkParams) -> CanvasLink:
    canvas = call.host.services[CANVAS]
    canvas.check_enabled()
    agent_id = canvas.agent_id(params.agent_id)
    caller = call.caller if {"operator.write", "operator.admin"} & {*call.scopes} else None
    old = canvas.links.find(params.renew) if params.renew else None
    wanted = params.renew, agent_id, None, caller
    if old and (old.token, old.agent_id, old.node_id, old.caller) == wanted:
        issued = canvas.links.renew(old)
    else:
        issued = canvas.links.add(AccessLink(caller=caller, agent_id=agent_id))
    issued.connection_id = call.connection_id
    life = LIFETIME_SECONDS * 1000
    return CanvasLink(token=issued.token, view=issued.view, base=issued.base, expires_in_ms=life)


async def refresh_node_link(call: MethodCall, params: SurfaceRefreshParams) -> SurfaceRefreshed:
    links = call.host.services[CANVAS].links
    if not (held := links.of_connection(call.connection_id)):
        message = "only a node of the owner's that declares a canvas command gets the canvas"
        raise RpcError(message, code="UNAVAILABLE")
    renewed = links.renew(held[0])
    url, until = renewed.origin + renewed.base, int(renewed.expires_at * 1000)
    return SurfaceRefreshed(
        plugin_surface_urls={"canvas": url},
        expires_at_ms=until,
        canvas_host_url=url,
        canvas_capability=renewed.token,
        canvas_capability_expires_at_ms=until,
    )
