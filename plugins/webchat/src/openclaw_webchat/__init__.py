"""The gateway's web page: chat and control."""

from __future__ import annotations

from functools import partial
from typing import Any

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Host, Method, Route
    from openclaw_webchat.files import serve_asset, serve_index
    from openclaw_webchat.panels import list_panels


@hookimpl
async def register_routes(host: Host) -> list[Route]:
    return [
        Route("/", serve_index, public=True),
        Route("/web/panels/{panel}/{path:.+}", partial(serve_asset, host), public=True),
        Route("/web/{path:.+}", partial(serve_asset, host), public=True),
    ]


@hookimpl
async def register_methods() -> list[Method[Any]]:
    return [Method("web.panels", list_panels, scope="operator.read", for_accounts=True)]
