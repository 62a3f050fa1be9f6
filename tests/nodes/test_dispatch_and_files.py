import asyncio
import base64
import os
import re

import aiohttp
import pytest

from openclaw import RpcError
from openclaw_testkit import Answer, eventually, picture

DISPATCH = "dispatch_multi_node_agent"


@pytest.fixture
async def http(fleet):
    async with aiohttp.ClientSession() as session:

        async def request(verb, url, **options):
            base = "http" + (await fleet.gateway_url()).removeprefix("ws")
            async with session.request(verb, base + url, **options) as response:
                return response.status, response.headers, await response.read()

        yield request


@pytest.fixture
def upload(http):
    async def upload(client, name, data):
        place = await client.call("attachments.upload", fileName=name, size=len(data))
        assert (await http("PUT", place["url"], data=data))[0] == 200
        return {"blobId": place["blobId"]}

    return upload


def received(machine):
    return {each.name: each.read_bytes() for each in machine.workspace.glob("attachments/*/*")}


async def test_a_task_gets_a_loop_of_its_own_on_the_named_node(claw, fleet, brain, model, do):
    await claw.start(brain("hub"))
    await fleet.join("office", brain("office"), description="Has the printer")
    me = await claw.connect()
    assert "Has the printer" in await me.ask("secret plan; " + do("nodes"))
    task = do(DISPATCH, nodeId="office", task=r"print C:\as\typed", paths=[r"docs\a.txt"])
    assert "heard:" in await me.ask(task)
    [there] = [each for each in model.requests if each.model == "office"]
    assert r"print C:\as\typed" in there.last and "docs/a.txt" in there.last
    assert b"secret plan" not in there.raw
    assert "no node 'attic'" in await me.ask(do(DISPATCH, nodeId="attic", task="x"))


async def test_nodes_that_pass_a_task_around_are_stopped(claw, fleet, brain, model):
    await claw.start(brain("hub"), {"nodes": {"maxHops": 2}})
    for name in "ab":
        await fleet.join(name, brain(name))

    def pass_on(request):
        if request.messages[-1].role == "tool":
            return request.last
        return Answer(calls=[(DISPATCH, {"nodeId": "ab"[request.model == "a"], "task": "you"})])

    model.respond = pass_on
    assert "handed on 2 times" in await (await claw.connect()).ask("hello")
    assert [each.model for each in model.requests] == ["hub", "a", "b", "b", "a", "hub"]


async def test_stopping_a_run_stops_what_it_dispatched(claw, fleet, brain, model):
    await claw.start(brain("hub"))
    at_node = await (await fleet.join("office", brain("office"))).claw.connect()
    me = await claw.connect()
    model.add(Answer(calls=[(DISPATCH, {"nodeId": "office", "task": "x"})]))
    model.add(Answer("Never ends", hold=asyncio.Event()))
    await me.send("hello")
    await model.wait_for(2)
    await me.call("chat.abort", sessionKey="main")
    await at_node.next_event("chat", lambda chat: chat["state"] == "aborted")


@pytest.mark.parametrize("start", ["gateway", "node"])
async def test_files_go_with_a_task_and_come_back(claw, fleet, brain, do, start):
    await claw.start(brain("hub"))
    office = (await fleet.join("office", brain("office"))).claw
    here = claw if start == "gateway" else (await fleet.join("laptop", brain("laptop"))).claw
    (here.workspace / "in.bin").write_bytes(there := os.urandom(3_000_000))
    (office.workspace / "报告 #1?.txt").write_bytes(back := os.urandom(2_000_000))
    task = do("share_file", path="报告 #1?.txt")
    me = await here.connect()
    await me.ask("hello")
    answer = await me.ask(do(DISPATCH, nodeId="office", task=task, files=["in.bin"]))
    assert received(office) == {"1-in.bin": there}
    assert (here.workspace / re.search(r"saved at (.*)\]", answer)[1]).read_bytes() == back
    outside = do(DISPATCH, nodeId="office", task="x", files=["../openclaw.yaml"])
    assert "outside the workspace" in await me.ask(outside)


async def test_an_inline_attachment_travels_by_address(claw, fleet, brain, model, send, reply):
    await claw.start(brain("hub"))
    office, me = (await fleet.join("office", brain("office"))).claw, await claw.connect()
    files = [
        {"fileName": r"C:\Users\me\a.txt", "content": base64.b64encode(b"abc").decode()},
        {"fileName": "b.png", "mimeType": "image/png", "content": picture()},
    ]
    await reply(me, await send(me, "see", targetNodeId="office", attachments=files))
    assert received(office) == {"1-a.txt": b"abc", "2-b.png": base64.b64decode(picture())}
    assert model.requests[0].messages[0].images == [picture()]


async def test_deleting_a_conversation_deletes_its_files_everywhere(claw, fleet, brain, do, upload):
    def stored():
        return sorted(each.read_bytes() for each in claw.paths.data.glob("attachments/*"))

    await claw.start(brain("hub"))
    office, me = (await fleet.join("office", brain("office"))).claw, await claw.connect()
    (office.workspace / "out").write_bytes(b"shared")
    (claw.workspace / "in").write_bytes(b"dispatched")
    share, both = do("share_file", path="out"), await upload(me, "both", b"both")
    inline = {"fileName": "a", "content": base64.b64encode(b"inline").decode()}
    await me.ask(share, sessionKey="there", targetNodeId="office", attachments=[inline, both])
    await me.ask("see", sessionKey="here", targetNodeId="gateway", attachments=[both])
    await me.ask(do(DISPATCH, nodeId="office", task=share, files=["in"]), sessionKey="here")
    assert stored() == [b"both", b"dispatched", b"inline", b"shared", b"shared"]
    assert "5 files on their way" in " ".join((await claw.run("doctor")).stdout.split())

    await me.call("sessions.delete", key="there")
    assert stored() == [b"both", b"dispatched", b"shared"]
    assert received(office) == {"1-in": b"dispatched"}  # That task is a conversation of its own.

    await me.call("sessions.delete", key="here")
    # An observer deletes them after the answer, so one that is listed may be gone when it is read.
    await eventually(lambda: not any(claw.paths.data.glob("attachments/*")))
    assert received(claw) == {}


async def test_a_nodes_reply_is_the_answer_alone_with_its_file(claw, fleet, brain, model, http):
    await claw.start(brain("hub"))
    office, me = (await fleet.join("office", brain("office"))).claw, await claw.connect()
    (office.workspace / "chart.png").write_bytes(b"png")
    model.add("They want it.</think><final>Here.\nMEDIA:./chart.png</final>")
    answer = await me.ask("draw", targetNodeId="office")
    url = re.fullmatch(r"Here\.\s+\[chart.png\]\((.*)\)", answer)[1]
    assert (await http("GET", url))[2] == b"png"


async def test_a_shared_file_is_a_download_that_expires(claw, fleet, brain, do, clock, http):
    await claw.start(brain("hub"), {"nodes": {"attachments": {"expiresHours": 0.005}}}, clock=clock)
    office, me = (await fleet.join("office", brain("office"))).claw, await claw.connect()
    (office.workspace / "page.html").write_text("<script>alert(1)</script>")
    answer = await me.ask(do("share_file", path="page.html"), targetNodeId="office")
    url = re.search(r"\[page.html\]\((.*)\)", answer)[1]
    status, headers, body = await http("GET", url)
    assert (status, body) == (200, b"<script>alert(1)</script>")
    assert headers["Content-Disposition"].startswith("attachment")
    assert headers["Content-Type"] == "application/octet-stream"
    for wrong in (url[:-1], url.replace("expires=", "expires=9"), url.replace("page", "other")):
        assert (await http("GET", wrong))[0] == 403
    assert (await http("PUT", url, data=b"x"))[0] == 403
    await clock.advance(19)
    assert (await http("GET", url))[0] == 403
    await claw.aclose()
    assert list((claw.paths.data / "attachments").iterdir())
    await claw.start(clock=clock)
    await eventually(lambda: not list((claw.paths.data / "attachments").iterdir()))


async def test_an_upload_serves_the_gateways_own_agent_too(claw, brain, upload):
    await claw.start(brain("hub"))
    me = await claw.connect()
    await me.ask("see", attachments=[await upload(me, "a.bin", b"abc")])
    assert received(claw) == {"1-a.bin": b"abc"}


async def test_an_upload_is_its_accounts_alone(claw, fleet, brain, upload, send):
    await claw.start(brain("hub"))
    ann, bob = [await claw.account(name, org="acme") for name in ("ann", "bob")]
    await fleet.join("laptop", brain("laptop"), jwt=bob)
    file = await upload(await claw.connect(jwt=ann), "a.bin", b"abc")
    for other in (await claw.connect(jwt=bob), await claw.connect()):
        with pytest.raises(RpcError, match="no such attachment"):
            await send(other, "see", attachments=[file])


async def test_uploads_have_limits(claw, brain, http, send):
    await claw.start(brain("hub"), {"nodes": {"attachments": {"maxTotalMb": 30}}})
    me = await claw.connect()
    with pytest.raises(RpcError, match="25 MiB at most"):
        await me.call("attachments.upload", size=26 << 20)
    place = await me.call("attachments.upload", size=3)
    with pytest.raises(RpcError, match="has not finished"):
        await send(me, "see", attachments=[{"blobId": place["blobId"]}])
    statuses = [
        (await http("PUT", place["url"], data=data))[0] for data in (b"abcd", b"abc", b"xyz")
    ]
    assert statuses == [400, 200, 409]
    await me.call("attachments.upload", size=20 << 20)
    with pytest.raises(RpcError, match="maxTotalMb"):
        await me.call("attachments.upload", size=20 << 20)


async def test_a_file_shared_with_another_node_has_a_whole_address(claw, fleet, brain, do):
    await claw.start(brain("hub"))
    office = (await fleet.join("office", brain("office"))).claw
    laptop = await (await fleet.join("laptop", brain("laptop"))).claw.connect()
    (office.workspace / "a.txt").write_text("abc")
    answer = await laptop.ask(do("share_file", path="a.txt"), targetNodeId="office")
    url = re.search(r"\[a.txt\]\((.*)\)", answer)[1]
    async with aiohttp.ClientSession() as http, http.get(url) as response:
        assert await response.text() == "abc"


async def test_runs_that_wait_on_a_dead_node_hold_up_no_other(claw, fleet, brain, model):
    await claw.start(brain("hub"))
    cable = await fleet.cable()
    await fleet.join("office", brain("office"), gateway=cable.url)
    me, never = await claw.connect(), asyncio.Event()

    def respond(request):
        if request.model == "office":
            return Answer("Never ends", hold=never)
        if "delegate" in request.last:
            return Answer(calls=[(DISPATCH, {"nodeId": "office", "task": "x"})])
        return "Here."

    model.respond = respond
    for key in "abcd":
        await me.send("delegate", sessionKey=key)
    await model.wait_for(8)
    cable.cut()

    assert await me.ask("hello") == "Here."


async def test_unfinished_uploads_are_bounded_in_all_but_lock_nobody_out(
    claw, brain, http, upload, monkeypatch
):
    monkeypatch.setattr("openclaw_nodes.attachments.http.MAX_UPLOADING_BYTES", 250)
    await claw.start(brain("hub"))
    ann, bob, cat = [await claw.connect(jwt=await claw.account(x)) for x in ("ann", "bob", "cat")]
    go_on = asyncio.Event()

    async def slowly():
        yield b"x" * 50
        await go_on.wait()
        yield b"x" * 50

    async def begin(client):
        url = (await client.call("attachments.upload", size=100))["url"]
        sending = asyncio.ensure_future(
            http("PUT", url, data=slowly(), headers={"Content-Length": "100"})
        )
        while (await http("PUT", url))[0] != 409:  # Which says that it is under way.
            pass
        return sending

    unfinished = [await begin(ann), await begin(bob)]
    second = await bob.call("attachments.upload", size=100)

    assert (await http("PUT", second["url"], data=b"x" * 100))[0] == 429
    await upload(cat, "first", b"x" * 100)

    go_on.set()
    assert [(await each)[0] for each in unfinished] == [200, 200]
    assert (await http("PUT", second["url"], data=b"x" * 100))[0] == 200
