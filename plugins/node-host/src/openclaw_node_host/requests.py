"""Answers each `node.invoke.request`."""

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
from openclaw_node_host import approvals
from openclaw_node_host.agent_commands import AgentCommands
from openclaw_node_host.command import NodeCommand
from openclaw_node_host.settings import NodeExecSettings, NodeHostSettings
from openclaw_node_host.terminal import log_status
from openclaw_nodes.api import AGENT, SYSTEM_RUN, Errand, InvokeRequest

log = logging.getLogger(__name__)

PROBE_SECONDS = 5
DEFAULT_SECONDS = 30


def is_denied(host: Host, command: str) -> bool:
    if command.startswith("system.run") and host.config.get(NodeExecSettings).security == "deny":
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


class InvokeHandler:
    """Runs each of the gateway's commands in a task, and sends back its result or error."""

    def __init__(
        self,
        host: Host,
        client: GatewayClient,
        commands: Mapping[str, NodeCommand],
        agent: AgentCommands | None,
    ) -> None:
        self._host, self._client, self._commands, self._agent = host, client, commands, agent
        self._running: set[asyncio.Task[None]] = set()

    def on_event(self, frame: EventFrame) -> None:
        if frame.event == "node.invoke.request":
            request = InvokeRequest.model_validate(frame.payload)
            task = self._host.tasks.spawn(request.command, self._answer(request))
            self._running.add(task)
            task.add_done_callback(self._running.discard)
        elif frame.event == DISCONNECTED:
            self.cancel_all()

    def cancel_all(self) -> None:
        """Stop answering. An agent's run goes on, and the gateway asks for it again."""
        for task in self._running:
            task.cancel()

    async def _answer(self, request: InvokeRequest) -> None:
        names = {"id": request.id, "nodeId": request.node_id}
        try:
            payload = to_jsonable_python(await self._handle(request))
            await self._client.call("node.invoke.result", {**names, "ok": True, "payload": payload})
        except Disconnected:
            pass
        except Exception as error:
            failure = {**names, "ok": False, "error": self._error_payload(request, error)}
            with suppress(ClawError):
                await self._client.call("node.invoke.result", failure)

    async def _handle(self, request: InvokeRequest) -> Any:
        if request.command.startswith(f"{AGENT}."):
            errand = Errand.model_validate_json(request.params_json or "{}")
            if errand.task == "approve":
                return approvals.resolve(self._host, errand)
            if self._agent:
                return await self._agent.handle(request.id, errand)
        command = self._commands.get(request.command)
        if command is None or is_denied(self._host, command.name):
            raise ClawError(f"this node does not offer {request.command}")
        if not isinstance(params := json.loads(request.params_json or "{}"), dict):
            raise ClawError("the params must be a JSON object")
        log_status(self._host, f"{command.name} {_for_the_log(params)}")
        async with self._host.clock.timeout((request.timeout_ms or 0) / 1000 or DEFAULT_SECONDS):
            if command.name == SYSTEM_RUN:
                params = await approvals.authorize_run(self._host, self._client, request, params)
            return await command.run(self._host, params)

    def _error_payload(self, request: InvokeRequest, error: Exception) -> dict[str, str]:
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
