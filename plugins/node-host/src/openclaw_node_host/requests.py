"""Answers each `node.invoke.request`."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from openclaw import ClawError, Host, RpcError, explain_invalid
from openclaw_commons.database import StorageError
from openclaw_gateway.api import DISCONNECTED, Disconnected, EventFrame, GatewayClient
from openclaw_node_host import approving
from openclaw_node_host.api import NodeCommand
from openclaw_node_host.errands import Errands
from openclaw_node_host.news import tell
from openclaw_node_host.settings import ExecSwitch, NodeHostSettings
from openclaw_nodes.api import AGENT, SYSTEM_RUN, Errand, InvokeRequest, RunNews

log = logging.getLogger(__name__)

PROBE_SECONDS = 5
USUAL_SECONDS = 30


def is_denied(host: Host, command: str) -> bool:
    if command.startswith("system.run") and host.config.get(ExecSwitch).security == "deny":
        return True
    denied = host.config.get(NodeHostSettings).deny_commands
    return any(fnmatchcase(command, pattern) for pattern in denied)


async def working_commands(host: Host) -> dict[str, NodeCommand]:
    async def works(command: NodeCommand) -> bool:
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                return not command.is_available or await command.is_available(host)
        except Exception:
            log.exception("%s is not offered, since its check failed", command.name)
            return False

    commands = [c for c in host.registry.extensions.of(NodeCommand) if not is_denied(host, c.name)]
    verdicts = await asyncio.gather(*map(works, commands))
    return {each.name: each for each, is_ok in zip(commands, verdicts, strict=True) if is_ok}


class Requests:
    def __init__(
        self,
        host: Host,
        client: GatewayClient,
        commands: Mapping[str, NodeCommand],
        errands: Errands | None,
    ) -> None:
        self._host, self._client, self._commands, self._errands = host, client, commands, errands
        self._running: set[asyncio.Task[None]] = set()

    def hear(self, frame: EventFrame) -> None:
        if frame.event == "node.invoke.request":
            request = InvokeRequest.model_validate(frame.payload)
            task = self._host.tasks.spawn(request.command, self._answer(request))
            self._running.add(task)
            task.add_done_callback(self._running.discard)
        elif frame.event == DISCONNECTED:
            self.drop_all()

    def drop_all(self) -> None:
        """An agent's run goes on, and the gateway asks after it again."""
        for task in self._running:
            task.cancel()

    async def _answer(self, request: InvokeRequest) -> None:
        names = {"id": request.id, "nodeId": request.node_id}
        try:
            payload = to_jsonable_python(await self._carry_out(request))
            await self._client.call("node.invoke.result", {**names, "ok": True, "payload": payload})
        except Disconnected:
            pass
        except Exception as error:
            failure = {**names, "ok": False, "error": self._explained(request, error)}
            with suppress(ClawError):
                await self._client.call("node.invoke.result", failure)

    async def _carry_out(self, request: InvokeRequest) -> Any:
        if request.command.startswith(f"{AGENT}."):
            errand = Errand.model_validate_json(request.params_json or "{}")
            if errand.task == "approve":
                return approving.answer(self._host, errand)
            if self._errands:
                return await self._errands.carry_out(request.id, errand)
        command = self._commands.get(request.command)
        if command is None or is_denied(self._host, command.name):
            raise ClawError(f"this node does not offer {request.command}")
        if not isinstance(params := json.loads(request.params_json or "{}"), dict):
            raise ClawError("the params must be a JSON object")
        tell(self._host, f"{command.name} {_for_the_log(params)}")
        async with self._host.clock.timeout((request.timeout_ms or 0) / 1000 or USUAL_SECONDS):
            if command.name == SYSTEM_RUN:
                params = await approving.permitted(self._host, request, params, self._send_news)
            return await command.run(self._host, params)

    async def _send_news(self, news: RunNews) -> None:
        await self._client.call("chat.event", news.to_json())

    def _explained(self, request: InvokeRequest, error: Exception) -> dict[str, str]:
        if isinstance(error, TimeoutError):
            return {"code": "TIMEOUT", "message": f"{request.command} took too long, and was ended"}
        if isinstance(error, ValidationError):
            return {"code": "INVALID_REQUEST", "message": explain_invalid(error)}
        if isinstance(error, ClawError) and not isinstance(error, StorageError):
            code = error.code if isinstance(error, RpcError) else "INVALID_REQUEST"
            return {"code": code, "message": self._host.secrets.redact(str(error))}
        # The cause may name this machine's files, and the caller may be a guest.
        log.error("%s failed", request.command, exc_info=error)
        return {"code": "UNAVAILABLE", "message": f"{request.command} failed; see the node's log"}


def _for_the_log(params: dict[str, Any]) -> str:
    """Of a command's environment, where secrets are passed, only the names."""
    if isinstance(env := params.get("env"), dict):
        params = params | {"env": list(env)}
    return json.dumps(params, ensure_ascii=False)
