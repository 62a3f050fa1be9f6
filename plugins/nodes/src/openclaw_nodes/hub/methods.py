"""The methods that nodes call."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Literal

from pydantic import Field, ValidationError

from openclaw import Caller, MethodCall, Value
from openclaw_nodes.hub import rights
from openclaw_nodes.hub.line import Line
from openclaw_nodes.hub.screening import screened_history
from openclaw_nodes.parts import PARTS
from openclaw_nodes.remote.guarding import conversation_key
from openclaw_nodes.wire import (
    Errand,
    InvokeResult,
    Name,
    NodeInfo,
    RunNews,
    RunResult,
    UnaskedRun,
)


class Heard(Value):
    ok: Literal[True] = True
    ignored: bool | None = None
    """Nobody waits for it any more."""


class NodeEvent(Value):
    event: Name
    payload: Any = None


class PeerParams(Value):
    caller: Caller
    """Who asks, as the node knows them. The gateway believes nothing that adds to rights."""
    node: Name | None = None


class PeerInvokeParams(PeerParams):
    node: Name
    command: Name
    params: Any = None
    seconds: float = Field(default=30, gt=0, le=86_400)
    id: Name = ""
    """What the `node.peer.event`s with the command's questions are to be called."""
    is_approved: bool = False


class PeerAskParams(PeerParams):
    node: Name
    errand: Errand
    id: Name
    """What the run's `node.peer.event`s are to be called."""
    is_patient: bool = False


async def invoke_result(call: MethodCall, result: InvokeResult) -> Heard:
    return Heard(ignored=not _line(call).settle(result) or None)


async def chat_event(call: MethodCall, news: RunNews) -> Heard:
    return Heard(ignored=not _line(call).hear(news) or None)


async def node_event(call: MethodCall, params: NodeEvent) -> Heard:
    if params.event == "agent.started":
        with suppress(ValidationError):
            unasked = UnaskedRun.model_validate(params.payload)
            await call.host.services[PARTS].conversations.follow(_line(call).node, unasked)
            return Heard()
    return Heard(ignored=True)


async def peer_list(call: MethodCall, params: PeerParams) -> list[NodeInfo]:
    line, directory = _line(call), call.host.services[PARTS].directory
    caller = _behind(line, params.caller)
    if params.node:
        return [directory.find(caller, params.node).node]
    # The gateway's owner may list every node, but that is no business of their machines.
    return [
        node
        for node in directory.visible(caller)
        if node is not line.node and (node.scope == "enterprise" or rights.is_own(caller, node))
    ]


async def peer_invoke(call: MethodCall, params: PeerInvokeParams) -> Any:
    line = _line(call)
    payload = await call.host.services[PARTS].exchange.invoke(
        _behind(line, params.caller),
        params.node,
        params.command,
        params.params,
        seconds=params.seconds,
        hear=lambda news: line.connection.tell("node.peer.event", news.replace(id=params.id)),
        is_approved=params.is_approved,
    )
    return {"payload": payload}


async def peer_ask(call: MethodCall, params: PeerAskParams) -> Any:
    """No run is kept here: after a lost link or a restart the asking node asks again."""
    line, parts, errand = _line(call), call.host.services[PARTS], params.errand

    def pass_on(news: RunNews) -> None:
        steps = tuple(filter(parts.guard.may_stream, news.steps))
        line.connection.tell("node.peer.event", news.replace(id=params.id, steps=steps))

    caller = _behind(line, params.caller)
    node = (await parts.directory.online(caller, params.node, is_patient=params.is_patient)).node
    if errand.message:
        await parts.spending.permit(caller, node)
    payload = await parts.exchange.ask(
        caller,
        params.node,
        errand,
        hear=pass_on if errand.task == "run" else None,
        uploader=line.node.user_id,
    )
    conversation = conversation_key(caller, node, errand)
    if isinstance(payload, RunResult):
        parts.spending.report_once(caller, node, payload.outcome)
        run_id = errand.run_id or ""
        run_id = errand.name_for_unasked(run_id) if errand.is_unasked else run_id
        payload = await parts.guard.result(conversation, run_id, payload)
    elif errand.task == "history":
        items = screened_history(node, payload)[-errand.limit :]
        payload = [each.to_json() for each in await parts.guard.history(conversation, items)]
    elif errand.task == "delete":
        await parts.guard.forget(conversation)
    return {"payload": payload}


def _line(call: MethodCall) -> Line:
    return call.host.services[PARTS].directory.line_of(call.connection_id)


def _behind(line: Line, claimed: Caller) -> Caller:
    """Return the node's own account. Its owner can make it say anything, so it is nobody else.

    While it works for a guest it asks for a guest's rights, and no more.
    """
    own = line.connection.caller
    is_outsider = claimed.is_remote_session and claimed.org_id != own.org_id
    return own.replace(
        org_id=None if is_outsider else own.org_id,
        is_remote_session=claimed.is_remote_session,
        hops=max(claimed.hops, 0),
        may_approve=claimed.may_approve,
        may_manage=claimed.may_manage,
        source_channel=claimed.source_channel[:64],
    )
