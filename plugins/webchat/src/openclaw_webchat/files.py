"""Serves the page and its code, which are the same for everyone and hold nothing private."""

import asyncio
import gzip
import hashlib
import re
import secrets
from pathlib import Path
from string import Template

from aiohttp import web

from openclaw import Host
from openclaw_webchat.api import Panel

STATIC = Path(__file__).parent / "static"

# Not `mimetypes`: on Windows it reads the registry, which may call a script plain text.
_TYPES = {
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".woff2": "font/woff2",
}
_PLAIN_PATH = re.compile(r"(?:\w[\w.-]*/)*\w[\w.-]*")
_STATIC_IMPORT = re.compile(r'^(?:import|export)\b[^;]*?from "(\.[^"]+)";', re.MULTILINE)
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Vary": "Accept-Encoding",
}
# A nonce and not 'self', since this origin also serves scripts that an agent wrote.
_POLICY = Template(
    "default-src 'none'; script-src 'nonce-$nonce' 'strict-dynamic'; style-src 'self'; "
    "img-src 'self' blob: data:; font-src 'self'; connect-src 'self'; frame-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types dompurify"
)


async def serve_index(request: web.Request) -> web.Response:
    nonce = secrets.token_urlsafe(18)
    headers = {
        **_HEADERS,
        "Content-Security-Policy": _POLICY.substitute(nonce=nonce),
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cache-Control": "no-store",
    }
    text = await asyncio.to_thread(_render_index, nonce)
    return web.Response(text=text, content_type="text/html", headers=headers)


async def serve_asset(host: Host, request: web.Request) -> web.Response:
    folder: Path | None = STATIC
    if name := request.match_info.get("panel"):
        panels = host.registry.extensions.of(Panel)
        folder = next((panel.folder for panel in panels if panel.name == name), None)
    path = request.match_info["path"]
    if not folder or not _PLAIN_PATH.fullmatch(path) or Path(path).suffix not in _TYPES:
        raise web.HTTPNotFound
    try:
        return await asyncio.to_thread(_respond, request, folder / path)
    except OSError:
        raise web.HTTPNotFound from None


def _respond(request: web.Request, file: Path) -> web.Response:
    body = file.read_bytes()
    headers = {
        **_HEADERS,
        "Content-Type": _TYPES[file.suffix],
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Cache-Control": "no-cache",
        "ETag": f'W/"{hashlib.sha256(body).hexdigest()[:20]}"',
    }
    if request.headers.get("If-None-Match") == headers["ETag"]:
        return web.Response(status=304, headers=headers)
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        body, headers["Content-Encoding"] = gzip.compress(body, 6), "gzip"
    return web.Response(body=body, headers=headers)


def _render_index(nonce: str) -> str:
    """Fill in the page, preloading every module so that they are not found level by level."""
    root = STATIC.resolve()
    modules = [root / "main.js"]
    for module in modules:
        names = _STATIC_IMPORT.findall(module.read_text(encoding="utf-8"))
        found = dict.fromkeys((module.parent / name).resolve() for name in names)
        modules += [each for each in found if each not in modules]
    links = [
        f'<link rel="modulepreload" nonce="{nonce}" href="web/{each.relative_to(root).as_posix()}">'
        for each in modules
    ]
    template = Template((root / "index.html").read_text(encoding="utf-8"))
    return template.substitute(nonce=nonce, modules="\n".join(links))
