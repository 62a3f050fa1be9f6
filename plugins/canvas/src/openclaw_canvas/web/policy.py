"""The security headers that sandbox a page, wherever it is opened."""

import re

from aiohttp import web

from openclaw_canvas.addresses import A2UI_PATH
from openclaw_canvas.links import AccessLink

_HOST = re.compile(r"[a-z0-9.-]+(:\d+)?", re.IGNORECASE)
_SANDBOX = "sandbox allow-scripts allow-forms; default-src 'none'; form-action 'none'"
_ALWAYS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Permissions-Policy": "camera=(), microphone=(), geolocation=(), display-capture=()",
    # A content security policy has no say over WebRTC, or over hints such as `preconnect`.
    "Connection-Allowlist": "(response-origin); webrtc=block",
}


def inert() -> dict[str, str]:
    """Return headers under which nothing runs: for bearer-token requests, and for refusals."""
    return {
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Cross-Origin-Resource-Policy": "same-origin",
    }


def for_page(request: web.Request, link: AccessLink) -> dict[str, str]:
    """An agent's page may load from its folder, which `'self'` would widen to the whole gateway."""
    own = _sources(request, link.files)
    return _headers(
        f"script-src {own} blob: 'unsafe-inline' 'unsafe-eval'",
        f"style-src {own} 'unsafe-inline'",
        *(f"{kind}-src {own} data: blob:" for kind in ("img", "media", "font")),
        f"connect-src {own} {_sources(request, link.files, 'ws')} data: blob:",
        f"frame-src {own}",
    )


def for_frame(request: web.Request, link: AccessLink) -> dict[str, str]:
    """Nothing stops a top page from navigating itself, but `frame-src` stops a framed one."""
    return _headers("style-src 'unsafe-inline'", f"frame-src {_sources(request, link.files)}")


def for_renderer(request: web.Request, link: AccessLink) -> dict[str, str]:
    code, files = _sources(request, link.base + A2UI_PATH), _sources(request, link.files)
    return _headers(
        *(f"{kind}-src {code}" for kind in ("script", "style")),
        *(f"{kind}-src {files} data:" for kind in ("img", "media")),
        f"connect-src {_sources(request, link.base + A2UI_PATH, 'ws')}",
        f"frame-src {files}",
    )


def _headers(*directives: str) -> dict[str, str]:
    return _ALWAYS | {
        "Content-Security-Policy": "; ".join([_SANDBOX, "base-uri 'none'", *directives]),
        # A sandboxed page is foreign to its own modules. The address is what authorises.
        "Access-Control-Allow-Origin": "*",
    }


def _sources(request: web.Request, path: str, scheme: str = "http") -> str:
    # Behind a proxy the browser's name for us is in either header, and its scheme may be either.
    host = request.headers.get("X-Forwarded-Host", request.host).split(",")[0].strip()
    if not _HOST.fullmatch(host):
        why = "A browser cannot confine a page at this address. Use a name, or an IPv4 address.\n"
        raise web.HTTPBadRequest(text=why, headers=inert())
    return f"{scheme}://{host}{path} {scheme}s://{host}{path}"
