"""Authorises each request, by link or by bearer token, and dispatches it."""

from urllib.parse import quote

from aiohttp import web

from openclaw import Caller, ClawError, Host
from openclaw_canvas.addresses import A2UI_PATH
from openclaw_canvas.links import AccessLink
from openclaw_canvas.service import CANVAS, CanvasService
from openclaw_canvas.web import pages, policy, sockets

_PRELUDE = ".prelude.js"
_OWNER = Caller(user_id="owner", source_channel="canvas", is_owner=True)


async def handle_request(host: Host, request: web.Request) -> web.StreamResponse:
    canvas = host.services[CANVAS]
    try:
        canvas.check_enabled()
        if "token" in request.match_info:
            return await _by_link(canvas, request)
        return await _by_bearer(canvas, request)
    except ClawError as error:
        raise web.HTTPNotFound(text=f"{error}\n", headers=policy.inert()) from None


async def _by_bearer(canvas: CanvasService, request: web.Request) -> web.StreamResponse:
    """The gateway has checked the token. A browser is sent on to a link, where pages can run."""
    part, path = request.match_info["part"], request.match_info["path"]
    agent_id = canvas.agent_id(request.query.get("agentId"))
    # With `auth.mode: none` any site could otherwise get a link, by framing this address.
    if _is_top_page(request) and request.headers.get("Sec-Fetch-Site") in ("none", "same-origin"):
        link = canvas.links.add(AccessLink(caller=_OWNER, agent_id=agent_id))
        raise web.HTTPFound(link.base + request.raw_path, headers=policy.inert())
    if part == "canvas":
        return await pages.agent_file(request, canvas.folder(agent_id), policy.inert())
    return await pages.renderer_file(path or "index.html", policy.inert())


async def _by_link(canvas: CanvasService, request: web.Request) -> web.StreamResponse:
    token, part, path = (request.match_info[name] for name in ("token", "part", "path"))
    link = canvas.links.find(token)
    if (
        not link
        or not canvas.links.seconds_left(link)
        or (part != "canvas" and token != link.token)
    ):
        why = "This link has expired. Open the canvas again.\n此链接已过期，请重新打开画布。\n"
        headers = policy.inert() | {"WWW-Authenticate": "Bearer"}
        raise web.HTTPUnauthorized(text=why, headers=headers)
    if part == "canvas":
        return await _in_folder(canvas, request, link)
    if request.path == f"{link.base}{A2UI_PATH}live":
        return await sockets.RendererSocket(canvas, link).serve(request)
    return await pages.renderer_file(path or "index.html", policy.for_renderer(request, link))


async def _in_folder(
    canvas: CanvasService, request: web.Request, link: AccessLink
) -> web.StreamResponse:
    path, query = request.match_info["path"], request.rel_url.raw_query_string
    address = quote(path, errors="replace") + (f"?{query}" if query else "")
    if request.match_info["token"] != link.page_token:
        headers = policy.inert() | {"Referrer-Policy": "no-referrer"}
        raise web.HTTPFound(link.files + address, headers=headers)
    if _is_top_page(request) and not link.is_native:
        return pages.frame_page(request, link, address)
    headers = policy.for_page(request, link)
    if path == _PRELUDE:
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return await sockets.ReloadSocket(canvas, link).serve(request)
        return await pages.renderer_file("prelude.js", headers)
    folder = canvas.folder(link.agent_id)

    def prelude() -> str:
        revision = f"?{folder.revision}" if canvas.settings.live_reload else ""
        return link.files + _PRELUDE + revision

    return await pages.agent_file(request, folder, headers, prelude)


def _is_top_page(request: web.Request) -> bool:
    return request.headers.get("Sec-Fetch-Dest") == "document"
