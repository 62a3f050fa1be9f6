"""`Nodes`, for the nodes on this gateway's port."""

from collections.abc import Callable
from typing import Any

from openclaw import Caller, Host, RpcError, ServiceKey
from openclaw_nodes import paths
from openclaw_nodes.attachments.stored import STORED_FILES, remote_use_key
from openclaw_nodes.hub import rights
from openclaw_nodes.hub.connected import ConnectedNode, node_error
from openclaw_nodes.hub.directory import DIRECTORY
from openclaw_nodes.hub.screening import screened_result, screened_update
from openclaw_nodes.settings import NodeSettings
from openclaw_nodes.store import STORE
from openclaw_nodes.wire import ASKS, SYSTEM_RUN, Errand, NodeError, NodeInfo, Parcel, RunNews


class HubNodes:
    """Checks the caller's rights, sends a request to a node, and screens what comes back."""

    def __init__(self, host: Host) -> None:
        self._host, self._directory = host, host.services[DIRECTORY]
        self._store, self._files = host.services[STORE], host.services[STORED_FILES]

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
        target = self._directory.find(caller, node)
        rules = self._host.config.get(NodeSettings).gateway.nodes
        rights.check_command(caller, target.node, command, rules)
        if command == SYSTEM_RUN and not (is_approved or ASKS in target.node.caps):
            raise RpcError(f"{command} needs approval", details={"code": "APPROVAL_REQUIRED"})
        params = paths.convert_fields(params, target.node.platform)
        screen = hear and (lambda update: hear(screened_update(update, is_own=True)))
        try:
            async with self._host.clock.timeout(seconds):
                if command == SYSTEM_RUN and ASKS not in target.node.caps:
                    return await _run_approved(target, caller, params, seconds)
                return await target.request(
                    caller,
                    command,
                    params,
                    seconds=seconds,
                    on_update=screen,
                    is_approved=is_approved,
                )
        except TimeoutError:
            why = f"{target.node.name} did not answer in {seconds:g} s, so the outcome is unknown"
            raise node_error(NodeError(code="TIMEOUT", message=why)) from None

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
        """`uploader` is the account that uploaded the message's files, if not the caller's."""
        uploader = uploader or rights.account_of(caller)
        conversation = remote_use_key(caller, errand.conversation)
        if errand.message:  # Both come first, since the node may be offline for good.
            ids = (each.blob_id for each in errand.message.files)
            await self._store.add_blob_uses(conversation, uploader, ids)
        if errand.task == "delete":
            await self._files.release(conversation)
        target = await self._directory.require(caller, node_id, is_patient=is_patient)
        node = target.node
        is_own = rights.is_own(caller, node)
        if not (is_own and errand.task == "approve"):  # A device command's question needs no agent.
            rights.check_agent(caller, node, self._host.config.get(NodeSettings).nodes.max_hops)
        errand = errand.replace(caller=rights.as_seen_on(node, caller))
        if (message := errand.message) and message.files:
            files = await self._files.with_urls(uploader, message.files)
            errand = errand.replace(message=message.replace(files=files))
        params = errand.model_dump(mode="json", exclude_unset=True)
        screen = hear and (lambda update: hear(screened_update(update, is_own=is_own)))
        answer = await target.request(caller, errand.command, params, on_update=screen)
        if errand.task != "run":
            return answer
        result = screened_result(node, answer)
        files = await self._files.with_urls(node.user_id, result.files, skip_missing=True)
        ids = (each.blob_id for each in files)
        await self._store.add_blob_uses(conversation, node.user_id, ids)
        return result.replace(files=files)

    async def hoist(self, caller: Caller, name: str, mime_type: str, data: bytes) -> Parcel:
        id = await self._files.reserve(rights.account_of(caller), name, mime_type, len(data))
        return await self._files.write(id, data)

    async def fetch(self, parcel: Parcel) -> bytes:
        return await self._files.read(parcel.blob_id)

    def address(self, parcel: Parcel) -> str:
        public = self._host.config.get(NodeSettings).nodes.attachments.public_url or ""
        return public.rstrip("/") + parcel.url if parcel.url.startswith("/") else parcel.url


HUB_NODES = ServiceKey[HubNodes]("hub-nodes")


async def _run_approved(target: ConnectedNode, caller: Caller, params: Any, seconds: float) -> Any:
    """Run a program on a node that cannot ask. Upstream's takes an approval only with its plan."""
    try:
        return await target.request(caller, SYSTEM_RUN, params, seconds=seconds)
    except RpcError as error:
        if not str(error).startswith("SYSTEM_RUN_DENIED: approval required"):
            raise
        match await target.request(caller, f"{SYSTEM_RUN}.prepare", params, seconds=seconds):
            case {"plan": {"argv": argv, "commandText": text} as plan} if isinstance(params, dict):
                planned = {"command": argv, "rawCommand": text, "cwd": plan.get("cwd")}
            case _:
                raise
    approval = {"systemRunPlan": plan, "approved": True, "approvalDecision": "allow-once"}
    return await target.request(caller, SYSTEM_RUN, params | planned | approval, seconds=seconds)
