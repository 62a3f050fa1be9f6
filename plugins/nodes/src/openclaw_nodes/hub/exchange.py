"""`Nodes`, for the nodes on this gateway's port."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from openclaw import Caller, Host, RpcError
from openclaw_nodes import paths
from openclaw_nodes.attachments.depot import Depot, remote_name
from openclaw_nodes.hub import rights
from openclaw_nodes.hub.directory import Directory
from openclaw_nodes.hub.line import Line, node_error
from openclaw_nodes.hub.screening import screened_news, screened_result
from openclaw_nodes.settings import NodeSettings
from openclaw_nodes.wire import ASKS, SYSTEM_RUN, Errand, NodeError, NodeInfo, Parcel, RunNews


class Exchange:
    def __init__(self, host: Host, directory: Directory, depot: Depot) -> None:
        self._host, self._directory, self._depot = host, directory, depot

    async def visible(self, caller: Caller) -> list[NodeInfo]:
        return self._directory.visible(caller)

    async def find(self, caller: Caller, node: str) -> NodeInfo:
        return self._directory.find(caller, node).node

    def is_own(self, caller: Caller, node: NodeInfo) -> bool:
        return rights.is_own(caller, node)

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
        line = self._directory.find(caller, node)
        rules = self._host.config.get(NodeSettings).gateway.nodes
        rights.check_command(caller, line.node, command, rules)
        if command == SYSTEM_RUN and not (is_approved or ASKS in line.node.caps):
            raise RpcError(f"{command} needs approval", details={"code": "APPROVAL_REQUIRED"})
        params = paths.convert_fields(params, line.node.platform)
        screen = hear and (lambda news: hear(screened_news(news, is_own=True)))
        try:
            async with self._host.clock.timeout(seconds):
                if command == SYSTEM_RUN and ASKS not in line.node.caps:
                    return await _run_approved(line, caller, params, seconds)
                return await line.request(
                    caller, command, params, seconds=seconds, hear=screen, is_approved=is_approved
                )
        except TimeoutError:
            message = f"{line.node.name} did not answer in {seconds:g} s, so the outcome is unknown"
            raise node_error(NodeError(code="TIMEOUT", message=message)) from None

    async def ask(
        self,
        caller: Caller,
        node_id: str,
        errand: Errand,
        *,
        hear: Callable[[RunNews], None] | None = None,
        is_patient: bool = False,
        uploader: str | None = None,
    ) -> Any:
        """`uploader` is the account that hoisted the message's files, if not the caller's."""
        uploader = uploader or rights.account_of(caller)
        conversation = remote_name(caller, errand.conversation)
        if errand.message:  # Both come first, since the node may be offline for good.
            ids = (each.blob_id for each in errand.message.files)
            await self._depot.note_use(conversation, uploader, ids)
        if errand.task == "delete":
            await self._depot.release(conversation)
        line = await self._directory.online(caller, node_id, is_patient=is_patient)
        node = line.node
        is_own = rights.is_own(caller, node)
        if not (is_own and errand.task == "approve"):  # A device command's question needs no agent.
            rights.check_agent(caller, node, self._host.config.get(NodeSettings).nodes.max_hops)
        errand = errand.replace(caller=rights.as_seen_on(node, caller))
        if (message := errand.message) and message.files:
            files = await self._depot.stamp(uploader, message.files)
            errand = errand.replace(message=message.replace(files=files))
        params = errand.model_dump(mode="json", exclude_unset=True)
        screen = hear and (lambda news: hear(screened_news(news, is_own=is_own)))
        answer = await line.request(caller, errand.command, params, hear=screen)
        if errand.task != "run":
            return answer
        result = screened_result(node, answer)
        files = await self._depot.stamp(node.user_id, result.files, skip_missing=True)
        await self._depot.note_use(conversation, node.user_id, (each.blob_id for each in files))
        return result.replace(files=files)

    async def hoist(self, caller: Caller, name: str, mime_type: str, data: bytes) -> Parcel:
        id = await self._depot.reserve(rights.account_of(caller), name, mime_type, len(data))
        return await self._depot.fill(id, data)

    async def fetch(self, parcel: Parcel) -> bytes:
        return await self._depot.read(parcel.blob_id)

    def address(self, parcel: Parcel) -> str:
        public = self._host.config.get(NodeSettings).nodes.attachments.public_url or ""
        return public.rstrip("/") + parcel.url if parcel.url.startswith("/") else parcel.url


async def _run_approved(line: Line, caller: Caller, params: Any, seconds: float) -> Any:
    """Run a program on a node that cannot ask. Upstream's takes an approval only with its plan."""
    try:
        return await line.request(caller, SYSTEM_RUN, params, seconds=seconds)
    except RpcError as error:
        if not str(error).startswith("SYSTEM_RUN_DENIED: approval required"):
            raise
        match await line.request(caller, f"{SYSTEM_RUN}.prepare", params, seconds=seconds):
            case {"plan": {"argv": argv, "commandText": text} as plan} if isinstance(params, dict):
                planned = {"command": argv, "rawCommand": text, "cwd": plan.get("cwd")}
            case _:
                raise
    approval = {"systemRunPlan": plan, "approved": True, "approvalDecision": "allow-once"}
    return await line.request(caller, SYSTEM_RUN, params | planned | approval, seconds=seconds)
