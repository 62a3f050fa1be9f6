"""`Nodes` as a node has them: by asking its gateway."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from openclaw import Caller, ClawError, Clock
from openclaw_gateway.api import Disconnected, EventFrame, GatewayClient
from openclaw_node_host import transfer
from openclaw_nodes.api import (
    Errand,
    NodeInfo,
    Parcel,
    RunNews,
    link_lost,
    not_connected,
)


class Uplink:
    def __init__(self, client: GatewayClient, clock: Clock) -> None:
        self.online = asyncio.Event()
        self._client, self._clock = client, clock
        self._listeners: dict[str, Callable[[RunNews], None]] = {}
        client.subscribe(self._hear)

    async def visible(self, caller: Caller) -> list[NodeInfo]:
        return list(map(NodeInfo.model_validate, await self._for(caller, "node.peer.list")))

    async def find(self, caller: Caller, node: str) -> NodeInfo:
        [found] = await self._for(caller, "node.peer.list", node=node)
        return NodeInfo.model_validate(found)

    def is_own(self, caller: Caller, node: NodeInfo) -> bool:
        return not caller.is_guest and node.user_id == self._client.hello.auth.user_id

    async def invoke(
        self,
        caller: Caller,
        node: str,
        command: str,
        params: Any = None,
        *,
        seconds: float = 30,
        hear: Callable[[RunNews], None] | None = None,
        is_approved: bool = False,
    ) -> Any:
        what = {"node": node, "command": command, "params": params, "seconds": seconds}
        return await self._relay(caller, "node.peer.invoke", hear, **what, isApproved=is_approved)

    async def ask(
        self,
        caller: Caller,
        node_id: str,
        errand: Errand,
        *,
        hear: Callable[[RunNews], None] | None = None,
        is_patient: bool = False,
    ) -> Any:
        if is_patient:
            await self.online.wait()
        sent = errand.model_dump(mode="json", exclude_unset=True)
        what = {"node": node_id, "errand": sent, "isPatient": is_patient}
        return await self._relay(caller, "node.peer.ask", hear, **what)

    async def hoist(self, caller: Caller, name: str, mime_type: str, data: bytes) -> Parcel:
        upload = await self._call("node.upload", fileName=name, mimeType=mime_type, size=len(data))
        return await transfer.upload(self._client.options, upload["url"], name, data)

    async def fetch(self, parcel: Parcel) -> bytes:
        return await transfer.download(self._client.options, parcel, self._clock)

    def address(self, parcel: Parcel) -> str:
        return transfer.address(self._client.options, parcel.url)

    async def _relay(
        self, caller: Caller, method: str, hear: Callable[[RunNews], None] | None, **params: Any
    ) -> Any:
        """Have the gateway put a request to another node, and hear that node's news meanwhile."""
        self._listeners[id := uuid4().hex] = hear or (lambda news: None)
        try:
            return (await self._for(caller, method, id=id, **params)).get("payload")
        finally:
            del self._listeners[id]

    async def _for(self, caller: Caller, method: str, **params: Any) -> Any:
        if caller.is_guest and not caller.is_remote_session:
            raise ClawError("a guest from a channel cannot reach other machines")
        return await self._call(method, caller=caller.to_json(), **params)

    async def _call(self, method: str, **params: Any) -> Any:
        if not self.online.is_set():
            raise not_connected("this node is not connected to its gateway just now")
        try:
            return await self._client.call(method, params)
        except Disconnected:
            raise link_lost("the link to the gateway was lost, so the outcome is unknown") from None

    def _hear(self, frame: EventFrame) -> None:
        if frame.event == "node.peer.event" and (hear := self._listeners.get(frame.payload["id"])):
            hear(RunNews.model_validate(frame.payload))
