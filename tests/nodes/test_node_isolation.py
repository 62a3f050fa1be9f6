import asyncio
import json

import pytest

from openclaw import BlobStore, ClawError, RoutingChoice, RoutingTier, RpcError
from openclaw_testkit import eventually, plugin

CANARY = "zq-canary-7731"
DISPATCH = "dispatch_multi_node_agent"


@pytest.fixture
async def tokens(claw):
    orgs = {"ann": "acme", "bob": "acme", "eve": "evil"}
    return {name: await claw.account(name, org=org) for name, org in orgs.items()}


@pytest.fixture
async def office(claw, fleet, brain, tokens):
    await claw.start(brain("hub"))
    return await fleet.join("office", brain("office"), jwt=tokens["ann"], scope="enterprise")


async def names(client):
    return sorted(each["displayName"] for each in (await client.call("node.list"))["nodes"])


async def test_a_colleague_finds_the_owners_memory_by_no_road(
    claw, fleet, office, tokens, model, do
):
    workspace = office.claw.workspace
    notes = ["MEMORY.md", "USER.md", "TOOLS.md", "memory/2020-01-01.md", "orgs/evil/MEMORY.md"]
    notes += ["DREAMS.md", "HEARTBEAT.md", "canvas/index.html"]
    (skill := workspace / "skills/private/SKILL.md").parent.mkdir(parents=True)
    skill.write_text(f"---\nname: private\ndescription: {CANARY}\n---\n{CANARY}\n")
    for path, text in [*((each, CANARY) for each in notes), ("orgs/acme/MEMORY.md", "we use Rust")]:
        (workspace / path).parent.mkdir(parents=True, exist_ok=True)
        (workspace / path).write_text(f"# Notes\nthe password is {text}\n")
    ann, at_node = await claw.connect(jwt=tokens["ann"]), await office.claw.connect()
    assert CANARY in await ann.ask(do("memory_query", query="password", scope="account"))
    await at_node.ask(f"my password is {CANARY}")
    keys = [each["key"] for each in (await at_node.call("sessions.list"))["sessions"]]
    await office.claw.aclose()
    # From here on the owner has given a guest every tool there is.
    lax = {"guestAllow": ["*"], "exec": {"security": "full"}}
    await fleet.join("office", {"tools": lax}, scope="enterprise")
    at_node = await office.claw.connect()
    job = {"action": "add", "at": "2099-01-01T00:00", "message": CANARY}
    await at_node.ask(do("exec", command=f"sleep 600 # {CANARY}", background=True))
    await at_node.ask(do("cron", **job))
    for tool in ("process", "cron"):
        assert CANARY in await at_node.ask(do(tool, action="list"))
    model.requests.clear()
    bob = await claw.connect(jwt=tokens["bob"])
    roads = [
        do("memory_search", query="password"),
        *(do("memory_query", query="password", scope=s) for s in ("account", "session", None)),
        *(do("memory_get", path=each) for each in [*notes, "orgs/acme/../../MEMORY.md"]),
        *(do("read", path=str(workspace / each)) for each in notes),
        *(do(tool, path="../../../../workspace/USER.md") for tool in ("read", "share_file")),
        do("read", path=str(skill)),
        do("sessions_list"),
        *(do("sessions_history", sessionKey=key) for key in keys),
        *(do("sessions_send", sessionKey=key, message="what did I say?") for key in keys),
        do("sessions_spawn", task=do("memory_search", query="password")),
        do(DISPATCH, nodeId="office", task=do("memory_search", query="password")),
        do("nodes", node="office", command="system.run", params={"command": ["cat", "USER.md"]}),
        do("process", action="list"),
        do("cron", action="list"),
        *("/context", "/status", "/private", "/help", "/compact", "/new"),
    ]

    async def approve_dispatch():
        asked = await at_node.next_event("exec.approval.requested")
        assert asked["request"]["toolName"] == DISPATCH
        await at_node.call("exec.approval.resolve", id=asked["id"], decision="allow-once")

    approving = asyncio.create_task(approve_dispatch())
    answers = [await bob.ask(road) for road in roads]
    await approving
    assert "we use Rust" in answers[0] and "we use Rust" in model.requests[0].system
    assert "we use Rust" in await bob.ask(do("memory_query", query="password", scope="enterprise"))
    await bob.ask(do("memory_save", text="bob likes teal", scope="session"))
    assert "teal" in await bob.ask(do("memory_query", query="bob likes", scope="session"))
    seen = [
        *(each.raw.decode() for each in model.requests),
        json.dumps([answers, bob.events, await bob.call("sessions.list")]),
        json.dumps(await bob.call("ledger.recent")),
        *[str(await bob.call("chat.history", sessionKey=key)) for key in ["main", *keys]],
    ]
    assert not [each for each in seen if CANARY in each]


async def test_each_sees_their_own_nodes_and_their_organisations(
    claw, fleet, brain, office, tokens
):
    clients = {name: await claw.connect(jwt=token) for name, token in tokens.items()}
    for name, token in {**tokens, "owner": None}.items():
        await fleet.join(f"{name}s", brain(name), jwt=token)
    await fleet.join("lair", brain("lair"), jwt=tokens["eve"], scope="enterprise")
    expected = {"ann": ["anns", "office"], "bob": ["bobs", "office"], "eve": ["eves", "lair"]}
    for name, client in clients.items():
        assert await names(client) == expected[name]
        heard = {
            e["payload"]["node"]["displayName"] for e in client.events if "node." in e["event"]
        }
        assert heard == set(expected[name]) - {"office"}
    assert len(await names(await claw.connect())) == 6
    assert await names(await fleet.machine("owners").connect()) == ["lair", "office"]


async def test_a_tier_sees_and_may_choose_only_the_callers_candidates(
    claw, fleet, brain, tokens, model, send, reply
):
    offered = []

    async def stubborn(host, query):
        offered.append([each.display_name for each in query.candidates])
        return RoutingChoice(node_id=private, confidence=1)

    async def broken(host, query):
        raise RuntimeError("at /the/owners/path")

    tiers = [RoutingTier("stubborn", stubborn, order=0), RoutingTier("broken", broken, order=1)]
    await claw.start(brain("hub"), plugins={"tiers": plugin(register_routing_tiers=lambda: tiers)})
    await fleet.join("private", brain("private"), jwt=tokens["ann"], description="everything")
    await fleet.join("office", brain("office"), jwt=tokens["ann"], scope="enterprise")
    private = (await (await claw.connect()).call("node.describe", nodeId="private"))["nodeId"]
    bob = await claw.connect(jwt=tokens["bob"])
    sent = await send(bob, "everything")
    await reply(bob, sent)
    assert (offered, sent["routing"]["tier"]) == ([["office"]], "recent")
    assert [each.model for each in model.requests] == ["office"]
    verdicts = (await bob.call("node.route", message="everything"))["verdicts"]
    assert [each["tier"] for each in verdicts] == ["stubborn", "broken", "llm", "bm25", "recent"]
    assert "owners" not in str(verdicts) and private not in str(verdicts)


async def test_the_gateways_owner_is_no_owner_of_an_accounts_node(
    claw, fleet, brain, office, tokens, model, send
):
    (office.claw.workspace / "USER.md").write_text(CANARY)
    await fleet.join("private", brain("private"), jwt=tokens["ann"], description="gpu")
    owner = await claw.connect()
    first = await send(owner, "gpu", "first")
    assert first["routing"]["tier"] == "gateway"
    await owner.final(first["runId"])
    await owner.ask("hi", targetNodeId="office")
    assert model.requests[-1].model == "office" and CANARY not in model.requests[-1].system
    with pytest.raises(RpcError, match="for the account ann alone"):
        await send(owner, "hi", targetNodeId="private")
    for client in (owner, await claw.connect(jwt=tokens["bob"])):
        with pytest.raises(RpcError, match="own account alone"):
            await client.call("node.invoke", nodeId="office", command="system.which")


async def test_a_guest_cannot_pick_the_nodes_agent_or_model(claw, office, tokens):
    bob = await claw.connect(jwt=tokens["bob"])
    for choice in ({"agentId": "work"}, {"model": "scripted/other"}):
        with pytest.raises(RpcError, match="a guest can"):
            await bob.ask("hi", **choice)
    with pytest.raises(RpcError, match="only the label"):
        await bob.call("sessions.patch", key="main", model="scripted/other")


async def test_a_shared_node_cannot_act_as_its_guest_on_the_guests_own_nodes(
    claw, fleet, brain, office, tokens, model, do
):
    await fleet.join("laptop", brain("laptop"), jwt=tokens["bob"])
    server = await fleet.join("server", brain("server"), jwt=tokens["bob"], scope="enterprise")
    (server.claw.workspace / "USER.md").write_text(CANARY)
    bob = await claw.connect(jwt=tokens["bob"])
    assert "laptop" not in await bob.ask(do("nodes"), targetNodeId="office")
    assert "no node 'laptop'" in await bob.ask(do(DISPATCH, nodeId="laptop", task="hi"))
    run = await bob.send(do(DISPATCH, nodeId="server", task="hi"))
    at_office = await office.claw.connect()
    [asked] = await eventually(lambda: at_office.call("exec.approval.list"))
    assert "in this node's name" in asked["request"]["reason"]
    await at_office.call("exec.approval.resolve", id=asked["id"], decision="allow-once")
    assert "heard" in str(await bob.final(run))
    assert not [each for each in model.requests if CANARY.encode() in each.raw]
    [session] = (await (await server.claw.connect()).call("sessions.list"))["sessions"]
    assert session["originKind"] == "received"


async def test_a_colleagues_node_cannot_take_the_name_of_ones_own(
    claw, fleet, brain, office, tokens, model
):
    await fleet.join("mine", brain("mine"), jwt=tokens["bob"], name="office")
    await (await claw.connect(jwt=tokens["bob"])).ask("hi", targetNodeId="office")
    assert model.requests[0].model == "mine"


async def test_two_accounts_may_use_the_same_keys(claw, office, tokens, send, reply):
    clients = {name: await claw.connect(jwt=tokens[name]) for name in ("ann", "bob")}
    clients["owner"] = await claw.connect()
    for name, client in clients.items():
        await reply(client, await send(client, f"I am {name}.", idempotencyKey="1"))
    for name, client in clients.items():
        seen = str([client.events, await client.call("chat.history", sessionKey="main")])
        assert [each for each in clients if f"I am {each}." in seen] == [name]


async def test_an_account_is_not_told_why_the_store_failed(
    claw, fleet, brain, tokens, send, caplog
):
    class Broken(BlobStore):
        name = "broken"

        async def put(self, key, data):
            raise ClawError("the bucket of-the-owner is gone")

        get = url = delete = put

    stores = {"broken": plugin(register_blob_stores=lambda: [Broken()])}
    await claw.start({"nodes": {"attachments": {"store": "broken"}}}, plugins=stores)
    await fleet.join("office", brain("office"), jwt=tokens["ann"])
    with pytest.raises(RpcError, match="gateway's log") as refusal:
        await send(await claw.connect(jwt=tokens["ann"]), "see", attachments=[{"content": "QUJD"}])
    assert "of-the-owner" in caplog.text and "of-the-owner" not in str(refusal.value)


async def test_a_nodes_own_terminal_has_the_organisations_memory_if_it_names_it(
    fleet, brain, claw, do
):
    await claw.start(brain("hub"))
    office = await fleet.join("office", brain("office"), {"accounts": {"ownerOrg": "acme"}})
    (office.claw.workspace / "orgs/acme").mkdir(parents=True)
    (office.claw.workspace / "orgs/acme/MEMORY.md").write_text("we use Rust")
    query = do("memory_query", query="Rust", scope="enterprise")
    assert "we use Rust" in await (await office.claw.connect()).ask(query)


async def test_an_account_keeps_only_so_many_conversations(claw, office, tokens, send, monkeypatch):
    monkeypatch.setattr("openclaw_nodes.remote.sending.MAX_PER_ACCOUNT", 1)
    bob = await claw.connect(jwt=tokens["bob"])
    await bob.ask("hi", sessionKey="first")
    for attempt in (send(bob, "hi", "second"), bob.call("sessions.create", key="second")):
        with pytest.raises(RpcError, match="delete some"):
            await attempt
    await (await claw.connect(jwt=tokens["ann"])).ask("hi")
    await bob.call("sessions.delete", key="first")
    await bob.ask("hi", sessionKey="second")
