"""Typed calls of the gateway's main methods."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

from pydantic import ValidationError

from openclaw import ClawError, SessionQuery, Value, explain_invalid
from openclaw_client.protocol import runs
from openclaw_client.protocol.devices import DeviceList
from openclaw_client.protocol.runs import AgentAccepted, AgentFinal, AgentWaited
from openclaw_client.protocol.sessions import SessionList
from openclaw_client.protocol.system import AgentList, Health, PluginList, Status
from openclaw_client.reconnecting import ReconnectingClient


class GatewayClient(ReconnectingClient):
    """A gateway's client. Use it as `async with GatewayClient(options) as client`.

    `call` reaches any other method. Keyword arguments are the params' fields, in snake_case.
    """

    async def health(self) -> Health:
        return Health.model_validate(await self.call("health"))

    async def status(self) -> Status:
        return Status.model_validate(await self.call("status"))

    async def plugins(self) -> PluginList:
        return PluginList.model_validate(await self.call("plugins.list"))

    async def agents(self) -> AgentList:
        return AgentList.model_validate(await self.call("agents.list"))

    async def devices(self) -> DeviceList:
        return DeviceList.model_validate(await self.call("device.pair.list"))

    async def sessions(self, **query: Any) -> SessionList:
        params = _params(SessionQuery, query)
        return SessionList.model_validate(await self.call("sessions.list", params))

    async def agent(
        self,
        message: str,
        *,
        idempotency_key: str | None = None,
        on_accepted: Callable[[AgentAccepted], object] | None = None,
        **fields: Any,
    ) -> AgentFinal:
        """Run a turn to its end. After `Disconnected`, the same key takes up the same run."""
        fields |= {"message": message, "idempotency_key": idempotency_key or str(uuid4())}
        params = _params(runs.AgentParams, fields)

        def accepted(payload: Any) -> None:
            if on_accepted:
                on_accepted(AgentAccepted.model_validate(payload))

        payload = await self.call("agent", params, on_accepted=accepted)
        if payload["status"] in ("accepted", "in_flight"):
            accepted(payload)
            while (await self.agent_wait(payload["runId"], 600_000)).status == "timeout":
                pass
            payload = await self.call("agent", params)
        return AgentFinal.model_validate(payload)

    async def agent_wait(self, run_id: str, timeout_ms: int = 30_000) -> AgentWaited:
        params = {"runId": run_id, "timeoutMs": timeout_ms}
        return AgentWaited.model_validate(await self.call("agent.wait", params))

    async def chat_send(
        self, session_key: str, message: str, *, idempotency_key: str | None = None, **fields: Any
    ) -> runs.ChatStarted:
        """The reply comes as `chat` events, so subscribe first. Their `runId` is the key."""
        key = idempotency_key or str(uuid4())
        fields |= {"session_key": session_key, "message": message, "idempotency_key": key}
        params = _params(runs.ChatSendParams, fields)
        return runs.ChatStarted.model_validate(await self.call("chat.send", params))

    async def chat_history(self, session_key: str, limit: int = 200) -> runs.ChatHistory:
        params = {"sessionKey": session_key, "limit": limit}
        return runs.ChatHistory.model_validate(await self.call("chat.history", params))

    async def chat_abort(self, session_key: str, run_id: str | None = None) -> runs.ChatAborted:
        params = {"sessionKey": session_key} | ({"runId": run_id} if run_id else {})
        return runs.ChatAborted.model_validate(await self.call("chat.abort", params))


def _params(model: type[Value], fields: dict[str, Any]) -> Value:
    # The wire ignores unknown fields, which here would hide a typo.
    if unknown := fields.keys() - model.model_fields.keys():
        raise TypeError(f"{model.__name__} has no field {min(unknown)!r}")
    try:
        return model(**{name: value for name, value in fields.items() if value is not None})
    except ValidationError as error:
        raise ClawError(explain_invalid(error)) from None
