"""One account sends too much to a real `claw up` whose memory is capped. Its owner talks on."""

import asyncio
import base64
import json
import sys
from pathlib import Path
from random import Random

import pytest

from openclaw import RpcError
from openclaw_client.websocket import _Call
from openclaw_gateway.api import Disconnected
from openclaw_testkit import Answer

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="it caps another process's memory"),
    pytest.mark.timeout(300),
]

MIB = 2**20
HEADROOM = 400 * MIB


def memory(pid, name):
    with Path(f"/proc/{pid}/status").open() as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith(name))


@pytest.fixture
async def owner(claw, model):
    import resource

    long_replies = {"scripted/test": {"params": {"maxTokens": 128_000}}}
    claw.configure(model.config, {"agents": {"defaults": {"models": long_replies}}})
    hub, owner = await claw.up(), await claw.connect()
    await owner.ask("hello")
    cap = memory(hub.pid, "VmData") + HEADROOM
    resource.prlimit(hub.pid, resource.RLIMIT_DATA, (cap, cap))
    yield owner
    assert "Traceback" not in hub.output and "MemoryError" not in hub.output, hub.output


@pytest.fixture
async def ann(claw, owner):
    return await claw.connect(jwt=await claw.account("ann"), scopes=["operator.write"])


async def raw(client, text):
    """Send what the client itself would refuse to."""
    await client.gateway._socket._ws.send_str(text)


async def refusal(client, method, params):
    """Return the error for a request whose params are given as text."""
    calls = client.gateway._socket._calls
    answer = asyncio.get_running_loop().create_future()
    calls["raw"] = calls["invalid"] = _Call(answer, None)
    await raw(client, f'{{"type":"req","id":"raw","method":"{method}","params":{params}}}')
    with pytest.raises(RpcError) as refused:
        await answer
    return str(refused.value)


def message(more):
    return f'{{"sessionKey":"a","idempotencyKey":"1","message":"hi",{more}}}'


async def test_frames_that_are_small_on_the_wire_and_huge_in_memory(owner, ann):
    for params, cause in [
        (message(f'"attachments":[{"{}," * (8 * MIB)}{{}}]'), "values"),
        (message(f'"attachments":[{"0," * (12 * MIB)}0]'), "values"),
        (message(f'"other":[{"[[]]," * (4 * MIB)}0]'), "values"),
        ("[" * (12 * MIB) + "]" * (12 * MIB), "values"),
        (message(f'"attachments":[{"{}," * 99_000}{{}}]'), "invalid chat.send params"),
        ("[" * 10_000 + "]" * 10_000, "recursion limit"),
        (message(f'"timeoutMs":{"9" * (20 * MIB)}'), "out of range"),
    ]:
        error, reply = await asyncio.gather(refusal(ann, "chat.send", params), owner.ask("hi"))
        assert cause in error and len(error) < 1000 and reply == "ok"


async def test_a_frame_past_the_limit_costs_only_its_own_socket(owner, ann):
    with pytest.raises((ConnectionError, Disconnected)):
        for _ in range(3):
            await raw(ann, "x" * 26 * MIB)
        await ann.call("health")
    assert await owner.ask("hi") == "ok"


async def test_messages_past_each_limit_are_refused_and_those_at_it_are_not(claw, owner, model):
    other = await claw.connect()
    file = {"fileName": "a", "mimeType": "text/plain", "content": "YQ=="}
    for text, files, cause in [
        ("x" * 2_000_001, [], "2,000,000"),
        ("hi", [file] * 21, "20"),
        ("hi", [file | {"content": "!" * 20 * MIB}], "base64"),
    ]:
        with pytest.raises(RpcError, match=cause):
            await other.send(text, "big", attachments=files)
        assert await owner.ask("hi") == "ok"
    big = file | {"content": base64.b64encode(bytes(18 * MIB)).decode()}
    run = await other.send('[{",' * 100_000, "big", attachments=[big])
    assert (await other.final(run))["state"] == "final"


async def test_large_requests_that_wait_do_not_pile_up(claw, owner, model):
    other, hold, waiting = await claw.connect(), asyncio.Event(), []
    model.add(Answer("Late.", hold=hold))
    params = {"runId": await other.send("go", "slow"), "padding": "x" * 20 * MIB}
    await model.wait_for(2)
    for _ in range(6):
        waiting.append(asyncio.create_task(other.call("agent.wait", timeoutMs=600_000, **params)))
    for refused in waiting[4:]:
        with pytest.raises(RpcError, match="80 MiB of requests"):
            await refused
    assert await owner.ask("hi") == "ok"
    hold.set()
    assert [each["status"] for each in await asyncio.gather(*waiting[:4])] == ["ok"] * 4
    assert (await other.call("agent.wait", **params))["status"] == "ok"


async def test_a_flood_of_requests_is_refused_past_what_may_run(claw, owner, model):
    other, hold = await claw.connect(), asyncio.Event()
    model.add(Answer("Late.", hold=hold))
    params = {"runId": await other.send("go", "slow"), "timeoutMs": 600_000}
    await model.wait_for(2)
    waiting = [asyncio.create_task(other.call("agent.wait", **params)) for _ in range(3000)]
    refusals = await asyncio.gather(*waiting[1024:], return_exceptions=True)
    assert {each.code for each in refusals} == {"UNAVAILABLE"}
    assert await owner.ask("hi") == "ok"
    hold.set()
    assert {each["status"] for each in await asyncio.gather(*waiting[:1024])} == {"ok"}


async def test_a_flood_of_messages_is_refused_or_visibly_ended(claw, owner, model):
    other, answers = await claw.connect(), []
    model.add(Answer("Never.", hold=asyncio.Event()))
    await other.send("go", "busy")
    await model.wait_for(2)
    for _ in range(3):
        flood = (other.send("more", "busy") for _ in range(500))
        answers += await asyncio.gather(*flood, return_exceptions=True)
        assert await owner.ask("hi") == "ok"
    accepted = [each for each in answers if isinstance(each, str)]
    assert len(accepted) == 1100
    assert all("too many messages" in str(each) for each in answers if each not in accepted)
    await other.ask("/stop", sessionKey="busy")
    assert all([(await other.final(each))["state"] != "delta" for each in accepted])


async def test_a_client_that_never_reads_is_dropped(claw, owner, model):
    model.add(Answer(chunks=["word " * 200_000]))
    await owner.ask("write", sessionKey="long")
    deaf = (await claw.connect()).gateway._socket._ws
    deaf._writer.transport.pause_reading()
    request = '{"type":"req","id":"x","method":"chat.history","params":{"sessionKey":"long"}}'
    with pytest.raises(ConnectionError):
        for number in range(2 * HEADROOM // MIB):
            await deaf.send_str(request)  # Its answer waits until the last one has been read.
            model.add(Answer(chunks=["word " * 200_000]))  # Events do not wait.
            await owner.final(await owner.send("write", f"long{number}"))
    assert await owner.ask("hi") == "ok"


async def test_mangled_frames_spoil_nothing(owner, ann):
    random = Random(1)
    params = {"sessionKey": "a", "limit": 5, "message": "é😀", "attachments": [{"content": ""}]}
    pieces = [*'{}[]",:\\\x00', "null", "-1", "1e999", "NaN", "\\ud800", "9" * 30, ""]
    for _ in range(2000):
        method = random.choice(["chat.history", "sessions.list", "sessions.patch", "chat.send"])
        text = json.dumps({"type": "req", "id": "x", "method": method, "params": params})
        for _ in range(random.randint(1, 3)):
            at = random.randrange(len(text))
            text = text[:at] + random.choice(pieces) + text[at + random.randint(0, 3) :]
        await raw(ann, text)
    assert (await ann.call("sessions.list"))["sessions"] == []
    assert await owner.ask("hi") == "ok"
