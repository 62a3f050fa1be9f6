"""Nobody who has a place of their own is routed to another account's node unasked."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from openclaw import RoutingChoice, RoutingTier, RpcError
from openclaw_testkit import plugin

DISPATCH = "dispatch_multi_node_agent"
COMPLAINT = "I cannot stand the office any more"


@pytest.fixture
async def tokens(claw):
    return {name: await claw.account(name, org="acme") for name in ("ann", "bob", "cat")}


@pytest.fixture
async def office(claw, fleet, brain, tokens):
    """Bob's, and shared."""
    await claw.start(brain("hub"), {"accounts": {"ownerOrg": "acme"}})
    return await fleet.join("office", brain("office"), jwt=tokens["bob"], scope="enterprise")


@pytest.fixture
async def laptop(fleet, brain, tokens, office):
    return await fleet.join("laptop", brain("laptop"), jwt=tokens["ann"])


@pytest.fixture
async def ann(claw, tokens, laptop):
    return await claw.connect(jwt=tokens["ann"])


async def refusal_of(sending, code="NODE_NEEDS_CONSENT"):
    with pytest.raises(RpcError) as refusal:
        await sending
    assert refusal.value.details["code"] == code
    return refusal.value


async def leave(node, client):
    await node.claw.aclose()
    await client.next_event("node.changed", lambda change: not change["node"]["connected"])


@pytest.mark.parametrize("who", ["ann", "owner"])
@pytest.mark.parametrize("choice", ["there", "mine"])
async def test_a_match_on_a_colleagues_node_asks_first(
    claw, ann, office, model, send, reply, who, choice
):
    me = ann if who == "ann" else await claw.connect()

    refusal = await refusal_of(send(me, COMPLAINT, idempotencyKey="1"))

    details = refusal.details
    assert "office" in str(refusal) and "bob" in str(refusal)
    assert (details["displayName"], details["userId"], details["tier"]) == ("office", "bob", "bm25")
    assert not model.requests and not (await me.call("sessions.list"))["sessions"]
    assert (await me.call("node.route", message=COMPLAINT))["needsConsent"]

    target = details["nodeId"] if choice == "there" else details["mine"]["nodeId"]
    await reply(me, await send(me, COMPLAINT, idempotencyKey="1", targetNodeId=target))
    await me.ask("the office again")
    place = "office" if choice == "there" else "laptop" if who == "ann" else "hub"
    assert [each.model for each in model.requests] == [place, place]
    await refusal_of(me.ask(COMPLAINT, sessionKey="next"))


@pytest.mark.parametrize("how", ["sessions.reset", "/new", " /Reset ", "with a first message"])
async def test_sending_there_does_not_cover_a_fresh_start(ann, model, send, how):
    await ann.ask(COMPLAINT, targetNodeId="office")
    message = "/new my doctor" if how == "with a first message" else "my doctor"
    if how == "sessions.reset":
        await ann.call(how, key="main")
    elif "/" in how:
        await ann.ask(how)

    await refusal_of(send(ann, message))

    assert not any(b"my doctor" in each.raw for each in model.requests)
    await ann.ask(message, targetNodeId="office")
    assert "heard" in await ann.ask("and more") and model.requests[-1].model == "office"


async def test_a_node_that_is_offline_still_counts(ann, laptop, model, send):
    await leave(laptop, ann)

    refusal = await refusal_of(send(ann, "what did my doctor mean?"), "NO_NODE_AVAILABLE")
    assert "none of your own nodes" in str(refusal)
    assert "mine" not in (await refusal_of(send(ann, COMPLAINT))).details
    assert (await ann.call("node.consent.list"))["unasked"] == []
    assert not model.requests


async def test_a_plugins_tier_is_held_to_it_too(claw, fleet, brain, tokens, send):
    async def first(host, query):
        return RoutingChoice(node_id=query.candidates[0].node_id)

    tiers = plugin(register_routing_tiers=lambda: [RoutingTier("first", first, order=0)])
    await claw.start(brain("hub"), {"accounts": {"ownerOrg": "acme"}}, plugins={"tiers": tiers})
    await fleet.join("office", brain("office"), jwt=tokens["bob"], scope="enterprise")
    await refusal_of(send(await claw.connect(), "hello"))


async def test_always_covers_one_account_and_only_matches_until_it_is_taken_back(
    claw, ann, laptop, send, reply
):
    await ann.call("node.consent.grant", nodeId="office")

    sent = await send(ann, COMPLAINT, "a")
    assert sent["routing"]["tier"] == "bm25" and "heard" in await reply(ann, sent)
    assert not (await ann.call("node.route", message=COMPLAINT))["needsConsent"]
    await refusal_of(send(await claw.connect(), COMPLAINT))
    await leave(laptop, ann)
    await refusal_of(send(ann, "my doctor", "b"), "NO_NODE_AVAILABLE")

    [consent] = (await ann.call("node.consent.list"))["consents"]
    assert (consent["displayName"], consent["userId"]) == ("office", "bob")
    await ann.call("node.consent.revoke", nodeId="Office")
    await refusal_of(send(ann, COMPLAINT, "c"))
    with pytest.raises(RpcError, match="claw nodes allowed"):
        await ann.call("node.consent.revoke", nodeId="office")


async def test_always_outlasts_the_nodes_restart_but_not_a_new_description(
    ann, office, fleet, brain, send, reply
):
    await ann.call("node.consent.grant", nodeId="office")
    await leave(office, ann)
    office = await fleet.join("office", brain("office"), scope="enterprise")
    await reply(ann, await send(ann, COMPLAINT, "a"))

    await office.claw.aclose()
    await fleet.join("office", brain("office"), scope="enterprise", description="doctor")

    await refusal_of(send(ann, "my doctor", "b"))
    assert (await ann.call("node.consent.list"))["consents"] == []


async def test_someone_with_nothing_is_routed_and_can_know_where(claw, office, tokens, send, reply):
    cat = await claw.connect(jwt=tokens["cat"])
    [node] = (await cat.call("node.consent.list"))["unasked"]
    assert (node["displayName"], node["userId"]) == ("office", "bob")
    for key, message in enumerate(("hello", COMPLAINT)):
        assert "heard" in await reply(cat, await send(cat, message, str(key)))
    assert (await (await claw.connect()).call("node.consent.list"))["unasked"] == []


async def test_the_commands_show_and_take_back_an_always(claw, office):
    assert "would ask" in (await claw.run("nodes", "route", COMPLAINT)).stdout
    assert "bob" in (await claw.run("nodes", "allow", "office")).stdout
    await office.claw.aclose()
    assert "office" in (await claw.run("nodes", "allowed")).stdout
    assert (await claw.run("nodes", "revoke", "office")).code == 0
    assert (await claw.run("nodes", "allowed", "--json")).json()["consents"] == []


@pytest.mark.parametrize("start", ["gateway", "node", "account"])
async def test_a_task_for_another_accounts_node_asks_first(
    claw, ann, laptop, office, model, do, reply, start
):
    here = claw if start == "gateway" else laptop.claw
    me = ann if start == "account" else await here.connect()
    await me.ask("hello")
    (here.workspace / "plan.txt").write_text("private")
    order = do(DISPATCH, nodeId="office", task="print it", files=["plan.txt"])

    for decision in ("deny", "allow-once"):
        run = await me.send(order)
        asked = await me.next_event("exec.approval.requested")
        assert "bob" in asked["request"]["reason"] and "plan.txt" in asked["request"]["command"]
        assert "office" not in [each.model for each in model.requests]
        assert not list(claw.paths.data.glob("attachments/*"))
        await me.call("exec.approval.resolve", id=asked["id"], decision=decision)
        assert ("heard" in await reply(me, run)) == (decision == "allow-once")


async def test_an_approved_task_goes_to_no_other_node_of_that_name(
    claw, office, fleet, brain, tokens, model, do, reply
):
    me = await claw.connect()
    run = await me.send(do(DISPATCH, nodeId="office", task="x"), targetNodeId="gateway")
    asked = await me.next_event("exec.approval.requested")
    await leave(office, me)
    await fleet.join("cats", brain("cats"), jwt=tokens["cat"], scope="enterprise", name="office")

    await me.call("exec.approval.resolve", id=asked["id"], decision="allow-once")

    assert "was not sent" in await reply(me, run)
    assert "cats" not in [each.model for each in model.requests]


@pytest.fixture
def first_release(claw):
    """Ann has one conversation on a node."""
    claw.paths.create()
    with closing(sqlite3.connect(claw.paths.data / "nodes.sqlite")) as database:
        database.executescript(Path(__file__).with_name("nodes-0.1.0.sql").read_text())
        yield database


async def test_the_first_releases_records_open(first_release, claw, fleet, brain, tokens):
    await claw.start(brain("hub"))
    await fleet.join("shared", brain("shared"), jwt=tokens["bob"], scope="enterprise")
    ann = await claw.connect(jwt=tokens["ann"])

    await ann.call("node.consent.grant", nodeId="shared")

    [session] = (await ann.call("sessions.list"))["sessions"]
    assert "from the first release" in str(session) and session["originKind"] == "sent"


@pytest.mark.parametrize("choice", ["there", "mine"])
async def test_a_conversation_that_the_first_release_routed_asks_once(
    first_release, ann, model, send, reply, choice
):
    office = await ann.call("node.describe", nodeId="office")
    with first_release:
        first_release.execute(
            "UPDATE placements SET record = json_set(record, '$.node.userId', 'bob',"
            " '$.node.nodeId', ?1, '$.session.targetNodeId', ?1)",
            [office["nodeId"]],
        )

    details = (await refusal_of(send(ann, "my doctor"))).details

    assert (details["userId"], details["tier"]) == ("bob", "sticky") and not model.requests
    target = details["nodeId"] if choice == "there" else details["mine"]["nodeId"]
    await reply(ann, await send(ann, "my doctor", targetNodeId=target))
    await reply(ann, await send(ann, "and more"))
    assert {each.model for each in model.requests} == {"office" if choice == "there" else "laptop"}


async def test_a_conversation_asks_when_its_node_has_passed_to_another_account(
    claw, office, fleet, brain, tokens, model, send
):
    me = await claw.connect()
    await me.ask("hello", targetNodeId="office")
    await leave(office, me)
    await claw.run(
        "devices", "remove", (await me.call("sessions.list"))["sessions"][0]["targetNodeId"]
    )
    await fleet.join("office", brain("office"), jwt=tokens["cat"], scope="enterprise")

    assert (await refusal_of(send(me, "my doctor"))).details["userId"] == "cat"
    assert len(model.requests) == 1
