"""Serves the agent's files, and the renderer's."""

import asyncio
import codecs
import mimetypes
import re
from collections.abc import Callable
from html import escape
from pathlib import Path, PurePosixPath

from aiohttp import web

from openclaw_canvas.folder import MAX_BYTES, CanvasFolder, FileTooLarge
from openclaw_canvas.links import AccessLink
from openclaw_canvas.web import policy
from openclaw_webchat.api import PREACT, THEME

_RENDERER = Path(__file__).parent.parent / "renderer"
_SHARED = {"preact.js": PREACT, "theme.css": THEME}
# Python's own table and not the system's, where Windows may call a script plain text.
_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".md": "text/plain",
    ".webp": "image/webp",
    ".woff2": "font/woff2",
    ".ogg": "audio/ogg",
    ".m4a": "audio/mp4",
}
_HEAD = '<!doctype html><meta name="viewport" content="width=device-width,initial-scale=1">'
_MISSING = (
    f'{_HEAD}<title>404</title><body style="font:1rem system-ui;text-align:center;margin:4em 1em">'
    '<p lang="en">There is no such page in the canvas.<p lang="zh-CN">画布中没有这个页面。'
).encode()
_FRAME = (
    f"{_HEAD}<title>Canvas</title><style>iframe{{position:fixed;inset:0;width:100%;height:100%;"
    'border:0}</style><iframe title="Canvas" src="$"></iframe>'
)
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


async def renderer_file(name: str, headers: dict[str, str]) -> web.Response:
    if not re.fullmatch(r"[a-z0-9]+\.(html|js|css)", name):
        raise web.HTTPNotFound(headers=policy.inert())
    try:
        body = await asyncio.to_thread(_SHARED.get(name, _RENDERER / name).read_bytes)
    except FileNotFoundError:
        raise web.HTTPNotFound(headers=policy.inert()) from None
    return web.Response(body=body, headers=headers | _content_type(name, body))


def frame_page(request: web.Request, link: AccessLink, address: str) -> web.Response:
    text = _FRAME.replace("$", escape(link.files + address))
    headers = policy.for_frame(request, link)
    return web.Response(text=text, content_type="text/html", headers=headers)


async def agent_file(
    request: web.Request,
    folder: CanvasFolder,
    headers: dict[str, str],
    prelude: Callable[[], str] | None = None,
) -> web.Response:
    """Serve a file from the folder. For a page, `prelude` names a script to insert."""
    given = request.match_info["path"]
    name = f"{given}index.html" if given.endswith("/") or not given else given
    try:
        body = await asyncio.to_thread(folder.read, name)
    except FileTooLarge:
        why = f"The canvas serves files of up to {MAX_BYTES >> 20} MiB.\n"
        raise web.HTTPForbidden(text=why, headers=headers) from None
    status = 200
    if body is None:
        if await asyncio.to_thread(folder.is_file, f"{name}/index.html"):
            slashed = request.rel_url.with_path(f"{request.path}/", keep_query=True)
            raise web.HTTPFound(slashed, headers=headers)
        name, body, status = "missing.html", _MISSING, 404
    headers = headers | _content_type(name, body)
    if headers["Content-Type"].startswith("text/html"):
        if prelude:
            body = _with_script(body, prelude())
        return web.Response(body=body, status=status, headers=headers)
    return _ranged(request, body, headers | {"Accept-Ranges": "bytes"})


def _content_type(name: str, body: bytes) -> dict[str, str]:
    kind = _TYPES.get(PurePosixPath(name).suffix.lower(), "application/octet-stream")
    # A charset in the header would overrule the one that a page declares.
    if kind.startswith("text/") and not re.search(rb"(?i)<meta[^<>]*charset", body[:1024]):
        kind += "; charset=utf-8"
    return {"Content-Type": kind}


def _with_script(page: bytes, source: str) -> bytes:
    """Insert the script first, so that a page that is broken further down still reloads."""
    encoding = _WIDE.get(page[:2], "latin-1")
    head = page[:1024].decode(encoding, errors="ignore")
    start = re.search(r"(?i)<!doctype[^<>]*>", head) or re.match("\ufeff|\xef\xbb\xbf", head)
    at = len(head[: start.end()].encode(encoding)) if start else 0
    return page[:at] + f'<script src="{source}"></script>'.encode(encoding) + page[at:]


def _ranged(request: web.Request, body: bytes, headers: dict[str, str]) -> web.Response:
    """Honour a `Range` header, which players need in order to seek."""
    try:
        wanted = range(len(body))[request.http_range]
    except ValueError:
        wanted = range(0)
    if "Range" not in request.headers or not wanted:
        return web.Response(body=body, headers=headers)
    headers["Content-Range"] = f"bytes {wanted[0]}-{wanted[-1]}/{len(body)}"
    return web.Response(body=body[wanted.start : wanted.stop], status=206, headers=headers)
