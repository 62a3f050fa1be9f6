"""The gateway's side of work on many machines."""

from __future__ import annotations

from functools import partial
from typing import Any

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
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
    from openclaw_commons.versions import version_check
    from openclaw_nodes import services, settings, tools
    from openclaw_nodes.attachments import stored
    from openclaw_nodes.attachments.disk import DiskStore
    from openclaw_nodes.attachments.http import begin_upload, download, upload
    from openclaw_nodes.attachments.stored import check_files
    from openclaw_nodes.cli import nodes
    from openclaw_nodes.hub import directory
    from openclaw_nodes.hub.methods import (
        chat_event,
        invoke_result,
        node_event,
        peer_ask,
        peer_invoke,
        peer_list,
    )
    from openclaw_nodes.methods import (
        consent_grant,
        consent_list,
        consent_revoke,
        describe,
        invoke,
        list_,
        pairings,
        route,
    )
    from openclaw_nodes.store import MIGRATIONS


@hookimpl
def register_commands() -> list[Command]:
    return [Command("nodes", "See and use the gateway's nodes.", nodes)]


@hookimpl
def register_config() -> type[Settings]:
    return settings.NodeSettings


@hookimpl
async def register_services() -> list[Service[Any]]:
    return list(services.SERVICES)


@hookimpl
async def register_methods() -> list[Method[Any]]:
    def operator(name: str, handler: Any, access: str) -> Method[Any]:
        return Method(name, handler, scope=f"operator.{access}", for_accounts=True)

    def node(name: str, handler: Any) -> Method[Any]:
        return Method(name, handler, role="node", for_accounts=True)

    return [
        Method("node.pair.list", pairings, scope="operator.pairing"),
        operator("node.list", list_, "read"),
        operator("node.describe", describe, "read"),
        operator("node.invoke", invoke, "write"),
        operator("node.route", route, "write"),
        operator("node.consent.list", consent_list, "read"),
        operator("node.consent.grant", consent_grant, "write"),
        operator("node.consent.revoke", consent_revoke, "write"),
        operator("attachments.upload", begin_upload, "write"),
        node("node.invoke.result", invoke_result),
        node("node.event", node_event),
        node("chat.event", chat_event),
        node("node.peer.list", peer_list),
        node("node.peer.invoke", peer_invoke),
        node("node.peer.ask", peer_ask),
        node("node.upload", begin_upload),
    ]


@hookimpl
async def register_events() -> list[Topic[Any]]:
    return [directory.NODE_CHANGED]


@hookimpl
async def register_routes(host: Host) -> list[Route]:
    path = "/attachments/{key}/{name:[^/]+}"  # Public, since each URL is signed.
    return [
        Route(path, partial(download, host), "GET", public=True),
        Route(path, partial(upload, host), "PUT", public=True),
    ]


@hookimpl
async def register_blob_stores(host: Host) -> list[BlobStore]:
    return [DiskStore(host)]


@hookimpl
async def register_tools() -> list[Tool]:
    return [tools.nodes, tools.dispatch_multi_node_agent]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("node files", check_files), version_check("nodes.sqlite", MIGRATIONS)]


@hookimpl
async def session_end(host: Host, session: SessionInfo, reason: str) -> None:
    if reason == "deleted" and (files := host.services.get(stored.STORED_FILES)):
        await files.release(session.key)
