import asyncio
import base64
import json

import aiohttp
import pytest

from openclaw_gateway.api import ConnectParams, DeviceIdentity
from openclaw_testkit import plugin


@pytest.mark.parametrize(
    ("version", "signature"),
    [
        (
            "v3",
            "ztRreOYtrMlbA6LB95-Auk2X4aDw7sNmNq1IonqcRta9swsKUIcHLmrL12ig5LoFAXd99Ci1WnqShFuoYbauDA",
        ),
        (
            "v2",
            "bTl5dR7YeXguYH500UZ-6LAEwCrFT8msi8ulYyvhWXu2N5cY1HcIRFYs1YzpLMwvkUpBMmRlkVbEdJPRfaa_AQ",
        ),
    ],
)
def test_signatures_are_the_ones_upstream_verifies(version, signature):
    client = {"id": "cli", "mode": "cli", "version": "1"}
    params = ConnectParams(
        min_protocol=3,
        max_protocol=3,
        client={**client, "platform": " Linux ", "deviceFamily": "Desktop"},
        scopes=["operator.read", "operator.write"],
        auth={"token": "test-token"},
    )
    nonce = "00000000-0000-4000-8000-000000000000"
    proof = DeviceIdentity(bytes(range(32))).prove(params, nonce, 1767225600000, version)
    assert proof.id == "56475aa75463474c0285df5dbf2bcab73da651358839e9b77481b2eab107708c"
    assert proof.public_key == "A6EHv_POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg"
    assert proof.signature == signature


async def test_hello_is_followed_by_presence_and_a_tick(claw, port):
    await claw.start()
    socket = await port.dial(path="/gateway")
    response = await socket.connect(role="client", version="v2", somethingNew=1)
    hello = response["payload"]
    assert "error" not in response
    assert (hello["type"], hello["auth"]["role"]) == ("hello-ok", "operator")
    assert hello["policy"] == {
        "maxPayload": 26214400,
        "maxBufferedBytes": 52428800,
        "tickIntervalMs": 30000,
    }
    assert hello["snapshot"]["sessionDefaults"]["mainSessionKey"] == "agent:main:main"
    assert hello["snapshot"]["stateDir"] == str(claw.paths.state)
    presence, tick = await socket.receive(), await socket.receive()
    assert [(each["event"], each["seq"]) for each in (presence, tick)] == [
        ("presence", 1),
        ("tick", 2),
    ]
    assert presence["stateVersion"] == hello["snapshot"]["stateVersion"]
    reader = await port.admitted(scopes=["operator.read"])
    assert not {"stateDir", "configPath", "authMode"} & reader.hello["snapshot"].keys()


async def test_the_highest_common_protocol_is_chosen(claw, port):
    await claw.start()
    for low, high, chosen in [(3, 3, 3), (4, 4, 4), (1, 9, 4)]:
        assert (await port.admitted(minProtocol=low, maxProtocol=high)).hello["protocol"] == chosen
    socket = await port.dial()
    error = (await socket.connect(minProtocol=5, maxProtocol=6))["error"]
    assert (error["message"], error["details"]["expectedProtocol"]) == ("protocol mismatch", 4)
    assert await socket.closed() == 1002


async def test_any_other_first_frame_closes_the_socket(claw, port):
    await claw.start()
    for frame, code in [
        ("hello", 1000),
        ("[" * 50_000, 1000),
        ('{"type": "event"}', 1008),
        ("[]", 1008),
        (b"\x00", 1008),
        (json.dumps("x" * 66_000), 1009),
        (json.dumps("x" * 3_000_000), 1009),
    ]:
        socket = await port.dial()
        await (socket.ws.send_bytes if isinstance(frame, bytes) else socket.ws.send_str)(frame)
        assert await socket.closed() == code, frame[:20]
    for method, params in [("health", {}), ("connect", {"client": 1}), ("connect", None)]:
        socket = await port.dial()
        assert (await socket.call(method, params))["error"]["code"] == "INVALID_REQUEST"
        assert await socket.closed() == 1008


async def test_the_challenge_can_be_asked_for_once(claw, port):
    await claw.start()
    polite, greedy = await port.dial(), await port.dial()
    for socket in (polite, greedy):
        assert (await socket.call("connect.challenge"))["payload"] == socket.challenge
    assert (await polite.connect())["ok"]
    assert not (await greedy.call("connect.challenge"))["ok"]
    assert await greedy.closed() == 1008


async def test_a_silent_socket_is_closed(claw, port, clock):
    await claw.start(clock=clock)
    socket = await port.dial()
    await clock.expire(15)
    assert await socket.closed() == 1008


async def test_each_fault_of_a_device_proof_is_named(claw, port, key):
    await claw.start()
    other = await port.dial()
    replayed = other.params(device=key)["device"]
    for code, change in [
        ("PUBLIC_KEY_INVALID", {"publicKey": "AAAA"}),
        ("PUBLIC_KEY_INVALID", {"publicKey": "é"}),
        ("DEVICE_ID_MISMATCH", {"id": "0" * 64}),
        ("NONCE_REQUIRED", {"nonce": " "}),
        ("NONCE_MISMATCH", replayed),
        ("SIGNATURE_INVALID", {"signature": replayed["signature"]}),
        ("SIGNATURE_INVALID", {"signature": "short"}),
    ]:
        socket = await port.dial()
        params = socket.params(device=key)
        params["device"] |= change
        error = (await socket.call("connect", params))["error"]
        assert error["details"]["code"] == f"DEVICE_AUTH_{code}"
    for age in (125_000, -125_000):
        assert (await port.refused(age_ms=age))["code"] == "DEVICE_AUTH_SIGNATURE_EXPIRED"
    await port.admitted(age_ms=-115_000)


async def test_what_was_signed_cannot_be_changed(claw, port):
    await claw.start()
    client = {"id": "test", "version": "1", "platform": "ios", "mode": "test"}
    for change in [{"scopes": ["operator.admin"]}, {"role": "node"}, {"client": client}]:
        socket = await port.dial()
        response = await socket.call("connect", socket.params(scopes=[]) | change)
        assert response["error"]["details"]["code"] == "DEVICE_AUTH_SIGNATURE_INVALID"


async def test_a_public_key_may_be_pem(claw, port, key):
    await claw.start()
    socket = await port.dial()
    params = socket.params(device=key)
    body = base64.b64encode(base64.urlsafe_b64decode(key.public_key + "=")).decode()
    pem = f"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA{body}\n-----END PUBLIC KEY-----\n"
    params["device"]["publicKey"] = pem
    assert (await socket.call("connect", params))["ok"]


async def test_a_handshake_waits_until_the_host_is_ready(claw, port):
    began, go_on = asyncio.Event(), asyncio.Event()

    async def gateway_start():
        began.set()
        await go_on.wait()

    starting = asyncio.create_task(
        claw.start(plugins={"slow": plugin(gateway_start=gateway_start)})
    )
    await began.wait()
    socket = await port.dial()
    connecting = asyncio.create_task(socket.connect())
    assert (await port.get("/readyz"))[0] == 503
    assert not connecting.done()
    go_on.set()
    await starting
    assert (await connecting)["ok"]
    assert (await port.get("/readyz"))[0] == 200


async def test_unfinished_handshakes_are_bounded_for_each_address(claw, port, monkeypatch):
    monkeypatch.setattr("openclaw_gateway.server.limits.MAX_HANDSHAKES_PER_ADDRESS", 3)
    monkeypatch.setattr("openclaw_gateway.server.limits.MAX_WAITING_PER_ADDRESS", 0)
    await claw.start()
    waiting = [await port.dial(port.REMOTE) for _ in range(3)]
    with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
        await port.dial(port.REMOTE)
    await port.admitted()
    await waiting[0].connect()
    await port.dial(port.REMOTE)


async def test_a_foreign_page_cannot_use_up_the_owners_handshakes(claw, port, monkeypatch):
    monkeypatch.setattr("openclaw_gateway.server.limits.MAX_HANDSHAKES_PER_ADDRESS", 2)
    monkeypatch.setattr("openclaw_gateway.server.limits.WAIT_SECONDS", 0.01)
    await claw.start()
    for number in range(2):
        await port.dial({"Origin": f"https://{number}.example"})
    with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
        await port.dial({"Origin": "https://2.example"})
    await port.admitted()


async def test_a_connection_that_sends_no_request_is_closed(claw, port, monkeypatch):
    monkeypatch.setattr("openclaw_gateway.server.gateway.IDLE_SECONDS", 0.01)
    await claw.start()
    reader, writer = await asyncio.open_connection("127.0.0.1", port.url.rpartition(":")[2])
    claw.cleanups.callback(writer.close)
    assert await reader.read() == b""
