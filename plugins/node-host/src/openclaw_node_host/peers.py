"""`Nodes` as a node has them: by asking its gateway."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import Any
from urllib.parse import urljoin
from uuid import uuid4

import aiohttp
from yarl import URL

from openclaw import Caller, ClawError, Clock
from openclaw_gateway.api import Disconnected, EventFrame, GatewayClient
from openclaw_nodes.api import Errand, NodeInfo, Parcel, RunNews, link_lost, not_connected

RETRY_SECONDS = (1, 4, 15)

_TIMEOUT = aiohttp.ClientTimeout(total=540, sock_connect=20, sock_read=120)


class _TransientError(ClawError):
    """A transfer may work if it is tried again."""


class NodesViaGateway:
    """Relays each call to the gateway, which checks it and passes it to the other node."""

    def __init__(self, client: GatewayClient, clock: Clock) -> None:
        self.online = asyncio.Event()
        self._client, self._clock = client, clock
        self._listeners: dict[str, Callable[[RunNews], None]] = {}
        client.subscribe(self._on_event)

    async def visible(self, caller: Caller) -> list[NodeInfo]:
        return list(map(NodeInfo.model_validate, await self._call_as(caller, "node.peer.list")))

    async def find(self, caller: Caller, node: str) -> NodeInfo:
        [found] = await self._call_as(caller, "node.peer.list", node=node)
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
        target = Parcel(blob_id=upload["blobId"], name=name, url=upload["url"])
        return Parcel.model_validate_json(await self._transfer("PUT", target, BytesIO(data)))

    async def fetch(self, parcel: Parcel) -> bytes:
        for seconds in RETRY_SECONDS:
            with suppress(_TransientError):
                return await self._transfer("GET", parcel)
            await self._clock.sleep(seconds)
        return await self._transfer("GET", parcel)

    def address(self, parcel: Parcel) -> str:
        gateway = "http" + self._client.options.url.removeprefix("ws")
        return urljoin(gateway, parcel.url) if parcel.url.startswith("/") else parcel.url

    async def _transfer(self, verb: str, parcel: Parcel, body: BytesIO | None = None) -> bytes:
        """Upload or download a file. Its URL is a permission, so no error quotes it."""
        pin = self._client.options.pin if parcel.url.startswith("/") else None
        url = URL(self.address(parcel), encoded=True)
        failed = f"{parcel.name} could not be transferred"
        try:
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT, auto_decompress=False) as http,
                http.request(verb, url, data=body, ssl=pin or True) as response,
            ):
                if response.status != 200:
                    kind = _TransientError if response.status >= 500 else ClawError
                    raise kind(f"{failed}: the store answered HTTP {response.status}")
                if verb == "GET" and response.content_length != parcel.size:
                    raise ClawError(f"{parcel.name} is not of the size that was announced")
                return await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            why = f"the store cannot be reached ({type(error).__name__})"
            raise _TransientError(f"{failed}: {why}") from None

    async def _relay(
        self, caller: Caller, method: str, hear: Callable[[RunNews], None] | None, **params: Any
    ) -> Any:
        """Have the gateway send a request to another node, whose updates go to `hear`."""
        self._listeners[id := uuid4().hex] = hear or (lambda update: None)
        try:
            return (await self._call_as(caller, method, id=id, **params)).get("payload")
        finally:
            del self._listeners[id]

    async def _call_as(self, caller: Caller, method: str, **params: Any) -> Any:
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

    def _on_event(self, frame: EventFrame) -> None:
        if frame.event == "node.peer.event" and (hear := self._listeners.get(frame.payload["id"])):
            hear(RunNews.model_validate(frame.payload))
