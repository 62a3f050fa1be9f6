"""One connected node, and the requests that wait for its answers."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from pydantic_core import from_json, to_json

from openclaw import Caller, RoutingCandidate, RpcError
from openclaw_commons.text import abridge
from openclaw_gateway.api import NodeConnection
from openclaw_nodes.wire import InvokeResult, NodeError, NodeInfo, RunNews, link_lost

MAX_OPEN_PER_ACCOUNT = 512


@dataclass(frozen=True)
class _Request:
    caller: Caller
    answer: asyncio.Future[Any]
    on_update: Callable[[RunNews], None] | None


class ConnectedNode:
    """Sends requests over a node's connection, and matches its updates and results to them."""

    def __init__(self, connection: NodeConnection) -> None:
        client, account = connection.client, connection.caller
        self.connection = connection
        self.node = NodeInfo(
            node_id=connection.device_id or connection.id,
            display_name=client.display_name or "",
            description=connection.profile.description,
            platform=client.platform,
            version=client.version,
            client_id=client.id,
            client_mode=client.mode,
            caps=tuple(sorted(connection.caps)),
            commands=connection.commands,
            scope=connection.profile.scope,
            user_id=account.account,
            org_id=account.org_id,
            connected_at_ms=connection.connected_at,
        )
        self.candidate = RoutingCandidate(**vars(self.node))
        self._open: dict[str, _Request] = {}
        self._is_closed = False

    async def request(
        self,
        caller: Caller,
        command: str,
        params: Any,
        *,
        seconds: float | None = None,
        on_update: Callable[[RunNews], None] | None = None,
        is_approved: bool = False,
    ) -> Any:
        if self._is_closed:
            raise self._lost()
        count = sum(each.caller.account == caller.account for each in self._open.values())
        if count >= MAX_OPEN_PER_ACCOUNT:
            message = f"{count} of your requests are already open on {self.node.name}"
            raise RpcError(message, code="UNAVAILABLE", retry_after_ms=5000)
        id = uuid4().hex
        answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._open[id] = _Request(caller, answer, on_update)
        payload = {
            "id": id,
            "nodeId": self.node.node_id,
            "command": command,
            "paramsJSON": None if params is None else to_json(params).decode(),
            "idempotencyKey": id,
            **({"timeoutMs": int(seconds * 1000)} if seconds else {}),
            **({"isApproved": True} if is_approved else {}),
        }
        try:
            self.connection.tell("node.invoke.request", payload)
            return await answer
        finally:
            del self._open[id]

    def deliver_update(self, update: RunNews) -> bool:
        """Return whether anybody was waiting for it."""
        request = self._open.get(update.id)
        if request is None or request.on_update is None or request.answer.done():
            return False
        request.on_update(update)
        return True

    def deliver_result(self, result: InvokeResult) -> bool:
        """Return whether anybody was waiting for it."""
        if (request := self._open.get(result.id)) is None or request.answer.done():
            return False
        if not result.ok:
            request.answer.set_exception(node_error(result.error or NodeError()))
            return True
        try:
            text = result.payload_json
            request.answer.set_result(from_json(text) if text else result.payload)
        except ValueError:
            unreadable = NodeError(code="INVALID_RESULT", message="the node's answer is not JSON")
            request.answer.set_exception(node_error(unreadable))
        return True

    def close(self) -> None:
        self._is_closed = True
        for request in self._open.values():
            if not request.answer.done():
                request.answer.set_exception(self._lost())

    def _lost(self) -> RpcError:
        return link_lost(f"the link to {self.node.name} was lost, so the outcome is unknown")


def node_error(error: NodeError) -> RpcError:
    error = error.replace(message=abridge(error.message, 4000))
    return RpcError(error.message, code="UNAVAILABLE", details={"nodeError": error.to_json()})
