"""The gateway's side of work on many machines."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from openclaw import Command, hookimpl

if TYPE_CHECKING:
    from collections.abc import Iterable

    from openclaw import (
        BlobStore,
        Check,
        Host,
        Method,
        Route,
        Service,
        SessionInfo,
        Settings,
        Tool,
        Topic,
    )

_READ, _WRITE = "operator.read", "operator.write"
_FOR_OPERATORS = (
    ("node.list", "list_", _READ),
    ("node.describe", "describe", _READ),
    ("node.invoke", "invoke", _WRITE),
    ("node.route", "route", _WRITE),
    ("node.consent.list", "consent_list", _READ),
    ("node.consent.grant", "consent_grant", _WRITE),
    ("node.consent.revoke", "consent_revoke", _WRITE),
)
_FOR_NODES = {
    "node.invoke.result": "hub.methods:invoke_result",
    "node.event": "hub.methods:node_event",
    "chat.event": "hub.methods:chat_event",
    "node.peer.list": "hub.methods:peer_list",
    "node.peer.invoke": "hub.methods:peer_invoke",
    "node.peer.ask": "hub.methods:peer_ask",
    "node.upload": "attachments.http:begin_upload",
}


@hookimpl
def register_commands() -> Iterable[Command]:
    return [Command("nodes", "See and use the gateway's nodes.", "openclaw_nodes.cli:nodes")]


@hookimpl
def register_config() -> type[Settings]:
    from openclaw_nodes.settings import NodeSettings

    return NodeSettings


@hookimpl
async def register_services() -> Iterable[Service[Any]]:
    from openclaw_nodes.parts import SERVICES

    return SERVICES


@hookimpl
async def register_methods() -> Iterable[Method[Any]]:
    from openclaw import Method

    handlers = [(name, f"methods:{handler}", scope) for name, handler, scope in _FOR_OPERATORS]
    handlers.append(("attachments.upload", "attachments.http:begin_upload", _WRITE))
    return [
        Method("node.pair.list", f"{__name__}.methods:pairings", scope="operator.pairing"),
        *(
            Method(name, f"{__name__}.{handler}", scope=scope, for_accounts=True)
            for name, handler, scope in handlers
        ),
        *(
            Method(name, f"{__name__}.{handler}", role="node", for_accounts=True)
            for name, handler in _FOR_NODES.items()
        ),
    ]


@hookimpl
async def register_events() -> Iterable[Topic[Any]]:
    from openclaw_nodes.hub.directory import NODE_CHANGED

    return [NODE_CHANGED]


@hookimpl
async def register_routes(host: Host) -> Iterable[Route]:
    from openclaw import Route

    async def transfer(request: Any) -> Any:
        from openclaw_nodes.attachments.http import download, upload

        return await (upload if request.method == "PUT" else download)(host, request)

    # Public, since each address is signed.
    path = "/attachments/{key}/{name:[^/]+}"
    return [Route(path, transfer, verb, public=True) for verb in ("GET", "PUT")]


@hookimpl
async def register_blob_stores(host: Host) -> Iterable[BlobStore]:
    from openclaw_nodes.attachments.disk import DiskStore

    return [DiskStore(host)]


@hookimpl
async def register_tools() -> Iterable[Tool]:
    from openclaw_nodes.tools import dispatch_multi_node_agent, nodes

    return [nodes, dispatch_multi_node_agent]


@hookimpl
async def register_checks() -> Iterable[Check]:
    from openclaw import Check
    from openclaw_commons.deferred import deferred
    from openclaw_commons.versions import version_check

    return [
        Check("node files", deferred("openclaw_nodes.attachments.check:check")),
        version_check("nodes.sqlite", "openclaw_nodes.records:MIGRATIONS"),
    ]


@hookimpl
async def session_end(host: Host, session: SessionInfo, reason: str) -> None:
    from openclaw_nodes.parts import PARTS

    if reason == "deleted" and (parts := host.services.get(PARTS)):
        await parts.depot.release(session.key)
