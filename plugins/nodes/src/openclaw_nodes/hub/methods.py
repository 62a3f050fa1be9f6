"""The methods that nodes call."""

from contextlib import suppress
from typing import Any, Literal

from pydantic import Field, ValidationError

from openclaw import Caller, MethodCall, Value
from openclaw_nodes.hub import rights
from openclaw_nodes.hub.connected import ConnectedNode
from openclaw_nodes.hub.directory import DIRECTORY
from openclaw_nodes.hub.nodes import HUB_NODES
from openclaw_nodes.hub.screening import screened_history
from openclaw_nodes.remote.reply_guard import REPLY_GUARD, conversation_key
from openclaw_nodes.remote.runs import RUNS
from openclaw_nodes.spending import SPENDING
from openclaw_nodes.store import STORE
from openclaw_nodes.wire import Errand, InvokeResult, Name, NodeInfo, RunNews, RunResult, UnaskedRun


class Heard(Value):
    """Acknowledges a node's result or event."""

    ok: Literal[True] = True
    ignored: bool | None = None
    """Nobody waits for it any more."""


class NodeEvent(Value):
    """Something that a node reports by itself."""

    event: Name
    payload: Any = None


class PeerParams(Value):
    """A node's request about other nodes."""

    caller: Caller
    """Who asks, as the node knows them. The gateway believes nothing that adds to rights."""
    node: Name | None = None


class PeerInvokeParams(PeerParams):
    """A device command from one node for another."""

    node: Name
    command: Name
    params: Any = None
    seconds: float = Field(default=30, gt=0, le=86_400)
    id: Name = ""
    """What the `node.peer.event`s with the command's questions are to be called."""
    is_approved: bool = False


class PeerAskParams(PeerParams):
    """An `agent.*` command from one node for another."""

    node: Name
    errand: Errand
    id: Name
    """What the run's `node.peer.event`s are to be called."""
    is_patient: bool = False


async def invoke_result(call: MethodCall, result: InvokeResult) -> Heard:
    return Heard(ignored=not _sender(call).deliver_result(result) or None)


async def chat_event(call: MethodCall, update: RunNews) -> Heard:
    return Heard(ignored=not _sender(call).deliver_update(update) or None)


async def node_event(call: MethodCall, params: NodeEvent) -> Heard:
    if params.event == "agent.started":
        with suppress(ValidationError):
            unasked = UnaskedRun.model_validate(params.payload)
            await call.host.services[RUNS].follow_unasked(_sender(call).node, unasked)
            return Heard()
    return Heard(ignored=True)


async def peer_list(call: MethodCall, params: PeerParams) -> list[NodeInfo]:
    sender, directory = _sender(call), call.host.services[DIRECTORY]
    caller = _real_caller(sender, params.caller)
    if params.node:
        return [directory.find(caller, params.node).node]
    # The gateway's owner may list every node, but that is no business of their machines.
    return [
        node
        for node in directory.visible(caller)
        if node is not sender.node and (node.scope == "enterprise" or rights.is_own(caller, node))
    ]


async def peer_invoke(call: MethodCall, params: PeerInvokeParams) -> Any:
    sender = _sender(call)
    payload = await call.host.services[HUB_NODES].invoke(
        _real_caller(sender, params.caller),
        params.node,
        params.command,
        params.params,
        seconds=params.seconds,
        hear=lambda update: sender.connection.tell("node.peer.event", update.replace(id=params.id)),
        is_approved=params.is_approved,
    )
    return {"payload": payload}


async def peer_ask(call: MethodCall, params: PeerAskParams) -> Any:
    """No run is kept here: after a lost link or a restart the asking node asks again."""
    sender, services, errand = _sender(call), call.host.services, params.errand
    nodes, guard, spending = services[HUB_NODES], services[REPLY_GUARD], services[SPENDING]

    def relay(update: RunNews) -> None:
        steps = tuple(filter(guard.may_stream, update.steps))
        sender.connection.tell("node.peer.event", update.replace(id=params.id, steps=steps))

    caller = _real_caller(sender, params.caller)
    target = await services[DIRECTORY].require(caller, params.node, is_patient=params.is_patient)
    node = target.node
    if errand.message:
        await spending.permit(caller, node)
    hear, uploader = relay if errand.task == "run" else None, sender.node.user_id
    payload = await nodes.ask(caller, params.node, errand, hear=hear, uploader=uploader)
    conversation = conversation_key(caller, node, errand)
    if isinstance(payload, RunResult):
        spending.report_once(caller, node, payload.outcome)
        run_id = errand.run_id or ""
        run_id = errand.name_for_unasked(run_id) if errand.is_unasked else run_id
        payload = await guard.result(conversation, run_id, payload)
    elif errand.task == "history":
        items = screened_history(node, payload)[-errand.limit :]
        payload = [each.to_json() for each in await guard.history(conversation, items)]
    elif errand.task == "delete":
        await services[STORE].delete_verdicts(conversation)
    return {"payload": payload}


def _sender(call: MethodCall) -> ConnectedNode:
    return call.host.services[DIRECTORY].by_connection(call.connection_id)


def _real_caller(sender: ConnectedNode, claimed: Caller) -> Caller:
    """Return the node's own account, whoever it claims to act for: its owner controls its claims.

    While it works for a guest it asks for a guest's rights, and no more.
    """
    own = sender.connection.caller
    is_outsider = claimed.is_remote_session and claimed.org_id != own.org_id
    return own.replace(
        org_id=None if is_outsider else own.org_id,
        is_remote_session=claimed.is_remote_session,
        hops=max(claimed.hops, 0),
        may_approve=claimed.may_approve,
        may_manage=claimed.may_manage,
        source_channel=claimed.source_channel[:64],
    )
