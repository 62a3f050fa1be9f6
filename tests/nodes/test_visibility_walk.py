"""Every method and event has a rule here, so that a new one cannot go without."""

import json
import re

import pytest

from openclaw import RpcError
from openclaw_gateway.api import ClientOptions, DeviceIdentity, GatewayClient

CANARY = "zq-canary-7731"

SESSION = {"key": "secret", "sessionKey": "secret", "runId": "run"}
MESSAGE = {**SESSION, "message": "hi", "idempotencyKey": "run", "targetNodeId": "NODE"}
APPROVAL = {"id": "APPROVAL", "decision": "allow-once"}
INVOKE = {"nodeId": "NODE", "node": "NODE", "command": "system.which", "params": {"bins": ["sh"]}}
AS_ANN = {"caller": {"userId": "ann", "orgId": "acme", "isOwner": True, "sourceChannel": "cli"}}
ERRAND = {"task": "history", "conversation": "CONVERSATION", "limit": 10}
RESULT = {"id": "run", "ok": True, "cursor": {}}

# What an outsider tries with each method that is open to accounts. Names in capitals are filled in.
ATTEMPTS = {
    **dict.fromkeys(("agent", "chat.send", "sessions.send", "sessions.steer"), MESSAGE),
    "agent.wait": {"runId": "run", "timeoutMs": 0},
    "attachments.upload": {"size": 1},
    **dict.fromkeys(("chat.abort", "chat.history", "sessions.abort", "sessions.compact"), SESSION),
    **dict.fromkeys(("sessions.describe", "sessions.resolve", "sessions.create"), SESSION),
    **dict.fromkeys(("sessions.patch", "sessions.reset", "sessions.delete"), SESSION),
    **dict.fromkeys(("sessions.messages.subscribe", "sessions.messages.unsubscribe"), SESSION),
    "sessions.preview": {"keys": ["secret", "agent:main:secret"]},
    **{f"exec.approval.{name}": APPROVAL for name in ("get", "resolve", "waitDecision", "list")},
    **dict.fromkeys(("node.describe", "node.invoke"), INVOKE),
    "node.route": {"message": "the office machine"},
    "ledger.why": {"id": "run", "account": "ann"},
    **{name: {"account": "ann"} for name in ("ledger.recent", "ledger.usage")},
    **{name: {} for name in ("health", "system-presence", "web.panels", "sessions.list")},
    **{name: {} for name in ("sessions.subscribe", "sessions.unsubscribe")},
    **{name: {} for name in ("node.list", "node.consent.list")},
    **dict.fromkeys(("node.consent.grant", "node.consent.revoke"), INVOKE),
    # As a node.
    **dict.fromkeys(("node.invoke.result", "chat.event"), RESULT),
    "node.event": {
        "event": "agent.started",
        "payload": {"conversation": "CONVERSATION", "runId": "x"},
    },
    "node.upload": {"size": 1},
    "node.peer.list": AS_ANN,
    "node.peer.invoke": AS_ANN | INVOKE,
    "node.peer.ask": AS_ANN | {"node": "NODE", "id": "1", "errand": ERRAND},
}
SHARED_EVENTS = {"exec.approval.requested", "exec.approval.resolved", "node.changed"}


async def test_an_outsider_sees_and_reaches_nothing(claw, fleet, brain, model, do, send, tmp_path):
    hub = await claw.start(brain("hub"))
    methods, topics = hub.registry.methods, hub.registry.events
    assert {name for name, each in methods.items() if each.for_accounts} <= ATTEMPTS.keys()
    assert {name for name, each in topics.items() if each.audience} == SHARED_EVENTS

    ann, token = await claw.account("ann", org="acme"), await claw.account("eve", org="evil")
    eve = await claw.connect(jwt=token)
    options = ClientOptions(
        url=await fleet.gateway_url(), identity=DeviceIdentity.generate(), jwt=token, role="node"
    )
    eves_node, heard = GatewayClient(options), []
    eves_node.subscribe(heard.append)
    await claw.cleanups.enter_async_context(eves_node)

    # Ann and the owner each have a finished turn, and one that waits for approval.
    about = f"{CANARY}, the office machine"
    node = await fleet.join(
        "office", brain("office"), jwt=ann, scope="enterprise", description=about
    )
    insiders = [await claw.connect(jwt=ann), await claw.connect()]
    questions = []
    for client in insiders:
        await client.ask(CANARY, sessionKey="secret")
        order = do("exec", command=f"touch {tmp_path}/{CANARY}")
        await send(client, order, "secret", idempotencyKey="run")
        questions.append(await client.next_event("exec.approval.requested"))
    [there] = (await (await node.claw.connect()).call("sessions.list"))["sessions"]
    [office] = (await insiders[0].call("node.list"))["nodes"]
    answers, asked_before = [], len(model.requests)

    for name, method in methods.items():
        client = eves_node if method.role == "node" else eve.gateway
        if not method.for_accounts:
            with pytest.raises(RpcError) as refusal:
                await client.call(name)
            assert refusal.value.details.get("code") == "OWNER_ONLY" or "unknown" in str(
                refusal.value
            ), name
            continue
        for question in questions:
            text = json.dumps(ATTEMPTS[name]).replace("NODE", office["nodeId"])
            text = text.replace("APPROVAL", question["id"]).replace(
                "CONVERSATION", there["key"][-32:]
            )
            try:
                answers.append(await client.call(name, json.loads(text)))
            except RpcError as error:
                assert "params" not in str(error), f"the attempt at {name} is not well formed"
                answers.append(str(error))

    for client, question in zip(insiders, questions, strict=True):
        assert (await client.call("sessions.describe", key="secret"))["session"]["hasActiveRun"]
        await client.call("exec.approval.resolve", id=question["id"], decision="deny")
        await client.final("run")
    await eve.call("health")
    await eves_node.call("health")
    seen = str([answers, eve.events, heard, eve.gateway.hello, eves_node.hello])
    seen = re.sub(r"no node \S+ is online", "", seen)  # It only repeats what Eve typed.
    for private in (CANARY, office["nodeId"], "'ann'", "acme", "scripted", str(claw.paths.home)):
        assert private not in seen
    assert len(model.requests) == asked_before + 2 and not (tmp_path / CANARY).exists()
