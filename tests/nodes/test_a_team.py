"""A real hub with no agent, and three real `claw node`s: two colleagues' and an outsider's."""

import asyncio
import hashlib
import io
import os

import aiohttp
import pytest

from openclaw import RpcError
from openclaw_testkit import Answer

GPU = "GPU server for training models 训练模型"


@pytest.mark.timeout(300)
async def test_a_team_at_work(claw, fleet, brain, team_hub, model, do, send, reply, tmp_path):
    claw.configure(team_hub)
    hub, tokens = await claw.up(), {}
    for user, org in [("ann", "acme"), ("bob", "acme"), ("eve", "evil")]:
        assert (await claw.run("accounts", "add", user, "--org", org)).code == 0
        tokens[user] = (await claw.run("accounts", "token", user)).stdout.strip()
    ann, bob, eve = [await claw.connect(jwt=token) for token in tokens.values()]
    with pytest.raises(RpcError) as nowhere:
        await send(bob, "hello")
    assert nowhere.value.details["code"] == "NO_NODE_AVAILABLE"
    server, _, _ = await asyncio.gather(
        fleet.spawn(
            "server", brain("server"), jwt=tokens["ann"], scope="enterprise", description=GPU
        ),
        fleet.spawn("laptop", brain("laptop"), jwt=tokens["bob"], description="Photos and mail"),
        fleet.spawn("lair", brain("lair"), jwt=tokens["eve"], scope="enterprise", description=GPU),
    )

    # Routing: by words, else to one's own node, and never across organisations.
    with pytest.raises(RpcError, match="whose owner, ann, could read it"):
        await send(bob, "帮我训练模型")
    await bob.call("node.consent.grant", nodeId="server")
    for client, text, tier, node in [
        (bob, "帮我训练模型", "bm25", "server"),
        (bob, "hello", "recent", "laptop"),
        (eve, "train a model on the server", "bm25", "lair"),
    ]:
        sent = await send(client, text, text)
        await reply(client, sent)
        assert (sent["routing"]["tier"], model.requests[-1].model) == (tier, node)
    with pytest.raises(RpcError, match="no node 'server'"):
        await send(eve, "hi", targetNodeId="server")

    # Streaming: words arrive while the model is still at work.
    model.add(Answer("First words.", hold=(hold := asyncio.Event())))
    sent = await send(ann, "talk")
    await ann.next_event("chat", lambda chat: chat["state"] == "delta" and "words." in str(chat))
    hold.set()
    await reply(ann, sent)

    # Dispatch: once Bob agrees, his laptop hands a task to Ann's server, where it runs as Bob.
    task = do("dispatch_multi_node_agent", nodeId="server", task="crunch")
    sent = await send(bob, task, "hello")
    asked = await bob.next_event("exec.approval.requested")
    await bob.call("exec.approval.resolve", id=asked["id"], decision="allow-once")
    assert "crunch" in await reply(bob, sent)
    await server.wait_for(r"> bob \(a guest\), from another device: crunch")

    # A file too big for a frame.
    data = os.urandom(20_000_000)
    place = await ann.call("attachments.upload", fileName="weights.bin", size=len(data))
    async with aiohttp.ClientSession() as http:
        url = hub.url.replace("ws", "http") + place["url"]
        await http.put(url, data=io.BytesIO(data), raise_for_status=True)
    await ann.ask("here", attachments=[{"blobId": place["blobId"]}])
    [saved] = fleet.machine("server").workspace.glob("attachments/*/*weights.bin")
    assert hashlib.sha256(saved.read_bytes()).digest() == hashlib.sha256(data).digest()

    # Ann answers for her own run from afar.
    sent = await send(ann, do("exec", command=f"touch {tmp_path}/anns"))
    asked = await ann.next_event("exec.approval.requested")
    await server.wait_for(r"Approval \w+ for you")
    await ann.call("exec.approval.resolve", id=asked["id"], decision="allow-once")
    await reply(ann, sent)
    assert (tmp_path / "anns").exists()

    # Bob's runs are answered for only on the server: at its terminal, or with `claw approvals`.
    for number in (1, 2):
        order = do("exec", command=f"touch {tmp_path}/bobs{number}")
        sent = await send(bob, order, "job", targetNodeId="server")
        await bob.next_event("agent", lambda event: event["data"].get("phase") == "waiting")
        shown = await server.wait_for(rf"Approval (\w+) for bob.*\n.*bobs{number}")
        assert await bob.call("exec.approval.list") == await ann.call("exec.approval.list") == []
        if number == 1:
            server.process.stdin.write(b"y\n")
        else:
            assert (await fleet.machine("server").run("approvals", "deny", shown[1])).code == 0
        await reply(bob, sent)
    assert [each.name for each in tmp_path.glob("bobs*")] == ["bobs1"]

    overheard = str([eve.events, await eve.call("sessions.list"), await eve.call("node.list")])
    assert not [
        word for word in ("'ann'", "'bob'", "crunch", "touch", "laptop") if word in overheard
    ]
    assert await server.stop() == 0 and "Traceback" not in server.output + hub.output
