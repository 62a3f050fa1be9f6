"""A colleague's node, played here by the client itself, that does not keep to the rules."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from openclaw import RpcError, TextDelta
from openclaw_gateway.api import (
    ClientInfo,
    ClientOptions,
    DeviceIdentity,
    GatewayClient,
    NodeProfile,
)
from openclaw_testkit import Answer, eventually
from openclaw_testkit.gateway import Client

CANARY = "zq-canary-7731"
MIB = 1 << 20
OUTCOME = {"runId": "x", "sessionKey": "x", "status": "ok", "texts": ["done"]}


@pytest.fixture
async def tokens(claw, team_hub):
    await claw.start(team_hub)
    return {name: await claw.account(name, org="acme") for name in ("ann", "bob")}


@pytest.fixture
async def ann(claw, tokens):
    return await claw.connect(jwt=tokens["ann"])


@pytest.fixture
def bobs_node(claw, fleet, tokens):
    identity = DeviceIdentity.generate()

    async def join(name="unruly"):
        options = ClientOptions(
            url=await fleet.gateway_url(),
            identity=identity,
            jwt=tokens["bob"],
            role="node",
            caps=("agent",),
            node=NodeProfile(scope="enterprise"),
            client=ClientInfo(
                id="node-host", version="1", platform="linux", mode="node", display_name=name
            ),
        )
        node = Client(GatewayClient(options, reconnect=False))
        await claw.cleanups.enter_async_context(node.gateway)
        await node.call("health")
        return node

    return join


@pytest.fixture
async def job(ann, bobs_node, send):
    """A run of Ann's, which Bob's node has just been asked for."""
    node = await bobs_node()
    sent = await send(ann, "hi")
    request = await node.next_event("node.invoke.request")

    class Job:
        id, conversation = sent["runId"], json.loads(request["paramsJSON"])["conversation"]
        call = node.call

        async def tell(*steps, **more):
            await node.call("chat.event", id=request["id"], cursor={}, steps=steps, **more)

        async def end(**result):
            payload = {"outcome": OUTCOME, **result}
            await node.call("node.invoke.result", id=request["id"], ok=True, payload=payload)

    return Job


def text(length):
    return TextDelta(text="x" * length).to_json()


async def test_the_gateway_holds_only_so_much_of_a_stream(ann, job, reply):
    for _ in range(5):
        await job.tell(text(MIB // 2), {"type": "progress", "stream": "s", "data": {}})
    await job.tell({"type": "progress", "stream": "s", "data": {"big": "x" * 5 * MIB}})
    with pytest.raises(RpcError, match="at most 64"):
        await job.tell(*[{"type": "messageEnded"}] * 65)
    await job.end()
    assert await reply(ann, job.id) == "done"
    assert max(len(json.dumps(each)) for each in ann.events) < 3 * MIB


@pytest.mark.parametrize("outcome", [{"texts": ["x" * 5 * MIB]}, {"status": "fine"}, None])
async def test_an_ending_that_is_too_big_or_unreadable_is_an_error(ann, job, outcome):
    await job.end(outcome=outcome and OUTCOME | outcome)
    final = await ann.final(job.id)
    assert final["state"] == "error" and len(json.dumps(final)) < 1000


async def test_what_it_says_of_the_session_cannot_swell_the_callers_list(ann, job, reply):
    names = dict.fromkeys(("key", "sessionId", "agentId", "userId", "sourceChannel"), "x")
    await job.end(session={**names, "startedAt": 0, "updatedAt": 0, "model": "m" * MIB})
    await reply(ann, job.id)
    assert len(json.dumps(await ann.call("sessions.list"))) < 2000


async def test_it_cannot_put_a_question_to_the_caller(ann, job, reply):
    question = {"id": "1", "request": {"command": "ls"}, "createdAtMs": 0, "expiresAtMs": 0}
    await job.tell(asked=[question])
    assert await ann.call("exec.approval.list") == []
    await job.end()
    await reply(ann, job.id)


async def test_news_of_a_run_with_no_name_is_ignored(job):
    payload = {"conversation": job.conversation, "runId": ""}
    assert (await job.call("node.event", event="agent.started", payload=payload))["ignored"]


async def test_a_node_named_like_anothers_id_gets_none_of_its_messages(
    ann, tokens, fleet, brain, bobs_node, send, reply
):
    office = await fleet.join("office", brain("office"), jwt=tokens["ann"], scope="enterprise")
    await reply(ann, sent := await send(ann, "hi"))
    await office.claw.aclose()
    await ann.next_event("node.changed", lambda change: not change["node"]["connected"])
    await bobs_node(office_id := sent["routing"]["nodeId"])
    for target in (None, office_id):
        with pytest.raises(RpcError) as refusal:
            await send(ann, "private", targetNodeId=target)
        assert refusal.value.details["code"] == "NOT_CONNECTED"


@pytest.mark.parametrize("by", ["name", "new name", "id"])
async def test_a_colleagues_namesake_does_not_stand_in_for_a_node_that_is_offline(
    claw, ann, tokens, fleet, brain, bobs_node, send, by
):
    office = await fleet.join("office", brain("office"), jwt=tokens["ann"])
    if by == "new name":
        await office.claw.aclose()
        office = await fleet.join("office", brain("office"), jwt=tokens["ann"], name="Study")
    [node] = (await ann.call("node.list"))["nodes"]
    id, gone = node["nodeId"], node | {"connected": False}
    await office.claw.aclose()
    await ann.next_event("node.changed", lambda change: change["node"] == gone)
    await bobs_node(name := {"name": "Office", "new name": "study", "id": id[:12]}[by])

    with pytest.raises(RpcError, match=r"your node .* is offline") as refusal:
        await send(ann, "private", targetNodeId=name)

    assert refusal.value.details["code"] == "NOT_CONNECTED"
    await (await claw.connect()).call("device.pair.remove", deviceId=id)
    assert (await ann.call("node.describe", nodeId=name))["userId"] == "bob"


@pytest.fixture
async def ask_office(tokens, fleet, brain, bobs_node):
    """Have Bob's node send an errand of its own making to Ann's."""
    await fleet.join("office", brain("office"), jwt=tokens["ann"], scope="enterprise")
    node, caller = await bobs_node(), {"userId": "owner", "sourceChannel": "cli"}
    [office] = await node.call("node.peer.list", caller=caller)

    async def ask(**errand):
        errand = {"task": "run", "conversation": "0" * 32, **errand}
        await node.call(
            "node.peer.ask", caller=caller, node=office["nodeId"], id="1", errand=errand
        )

    ask.events = node.events
    return ask


async def test_it_cannot_listen_to_the_owners_run(ann, fleet, ask_office, model, send):
    at_node = await fleet.machine("office").connect()
    model.add(Answer(CANARY, hold=asyncio.Event()))
    await send(ann, "hi", targetNodeId="office")
    theirs = await at_node.next_event("chat", lambda chat: CANARY in str(chat))
    with pytest.raises(RpcError, match="no record of this run"):
        await ask_office(runId=theirs["runId"], isUnasked=True)
    assert CANARY not in str(ask_office.events)


async def test_it_cannot_use_up_an_id_of_the_owners(fleet, ask_office, send):
    with pytest.raises(RpcError, match="takes no message"):
        await ask_office(runId="telegram:1:2", isUnasked=True, message={"text": "hi"})
    at_node = await fleet.machine("office").connect()
    assert (await send(at_node, "hi", idempotencyKey="telegram:1:2"))["status"] == "started"


async def test_an_account_is_not_told_where_the_gateways_files_are(claw, ann, bobs_node, send):
    node = await bobs_node()
    sent = await send(ann, "see", attachments=[{"content": "QUJD"}])
    await node.next_event("node.invoke.request")
    with closing(sqlite3.connect(claw.paths.data / "nodes.sqlite", isolation_level=None)) as disk:
        disk.execute("DROP TABLE blobs")
    await bobs_node()  # It comes back without having taken the message, and is asked again.
    assert (await ann.final(sent["runId"]))["state"] == "error"
    assert str(claw.paths.data) not in str(ann.events)


async def test_a_node_cannot_speak_on_the_gateways_own_streams(ann, job, reply):
    streams = ("lifecycle", "assistant", "tool", "compaction")
    await job.tell(*({"type": "progress", "stream": each, "data": {"odd": 1}} for each in streams))
    await job.end()
    await reply(ann, job.id)
    events = [each["payload"] for each in ann.events if each["event"] == "agent"]
    assert [each["stream"] for each in events if "odd" in each["data"]] == ["compaction"]


async def test_what_it_says_that_it_spent_is_its_owners_to_pay(
    claw, ann, tokens, job, fleet, brain, send, reply
):
    claw.configure({"budgets": {"accounts": {"*": {"usd": 5}}}})
    await job.end(outcome=OUTCOME | {"usage": {"input": 1, "cost": 1e6}})
    await reply(ann, job.id)
    await fleet.join("laptop", brain("laptop"), jwt=tokens["ann"])
    [line] = (await (await claw.connect()).call("ledger.usage"))["accounts"]
    assert (line["name"], line["cost"]) == ("bob", 1e6)

    async def is_refused():
        try:
            await send(ann, "hi", "other", targetNodeId="unruly")
        except RpcError as refusal:
            return str(refusal)

    assert "$" not in await eventually(is_refused)
    assert "heard" in await ann.ask("hi", targetNodeId="laptop")


async def test_it_acts_as_itself_whoever_it_works_for(claw, job, fleet, brain):
    cat = await claw.account("cat", org="acme")
    office = await fleet.join("office", brain("office"), jwt=cat, scope="enterprise")
    as_ann = {"userId": "ann", "orgId": "acme", "sourceChannel": "cli", "isRemoteSession": True}
    [node] = await job.call("node.peer.list", caller=as_ann, node="office")
    errand = {"task": "run", "conversation": "0" * 32, "runId": "1", "message": {"text": "hi"}}

    for _ in range(3):  # To ask again runs nothing, and so costs nothing.
        await job.call("node.peer.ask", caller=as_ann, node=node["nodeId"], id="1", errand=errand)

    [received] = office.claw.hooks.of("message_received")
    assert received["message"].caller.user_id == "bob" and received["message"].caller.is_guest
    [line] = (await (await claw.connect()).call("ledger.usage"))["accounts"]
    assert (line["name"], line["calls"]) == ("cat", 1)


async def test_it_cannot_name_files_on_the_gateway(claw, ann, job, reply):
    await job.end(outcome=OUTCOME | {"files": [str(claw.paths.data / "accounts.sqlite")]})
    await reply(ann, job.id)
    with closing(sqlite3.connect(claw.paths.data / "nodes.sqlite")) as disk:
        [(outcome,)] = disk.execute("SELECT outcome FROM runs")
    assert json.loads(outcome)["files"] == []
