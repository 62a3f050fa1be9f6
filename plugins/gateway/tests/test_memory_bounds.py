"""What clients that ask much and read nothing can make the gateway hold."""

import asyncio

import aiohttp
import pytest

from openclaw import Method, NoParams
from openclaw_testkit import eventually, plugin

MIB = 1 << 20
LIMITS = "openclaw_gateway.server.limits"


@pytest.fixture
def extras(claw):
    class Extras:
        def __init__(self):
            self.answered, self.release = 0, asyncio.Event()

    state = Extras()

    async def large(call, _: NoParams) -> dict:
        state.answered += 1
        return {"text": "x" * 20 * MIB}

    async def slow(call, _: NoParams) -> dict:
        await state.release.wait()
        return {}

    methods = [Method(each.__name__, each, scope=None, for_accounts=True) for each in (large, slow)]
    claw.plugins["extras"] = plugin(register_methods=lambda: methods)
    return state


async def as_account(claw, port, user):
    return await port.admitted(auth={"jwt": await claw.account(user)})


async def deaf(claw, port, user):
    socket = await as_account(claw, port, user)
    await socket.call("health")
    socket.transport = socket.ws._conn.transport
    socket.transport.pause_reading()
    return socket


async def gets_its_answer(socket):
    socket.transport.resume_reading()
    async for message in socket.ws:
        if message.type is aiohttp.WSMsgType.TEXT and len(message.data) > MIB:
            return True
    return False


async def test_history_waits_for_its_reader_and_is_then_all_answered(
    claw, port, model, monkeypatch
):
    monkeypatch.setattr("openclaw_client.protocol.frames.MAX_UNSENT_BYTES", 4 * MIB)
    await claw.start(model.config)
    model.add(*["x" * 100_000] * 4)
    owner = await claw.connect()
    for _ in range(4):
        await owner.ask("go on")
    socket = await port.admitted()
    socket.ws._conn.transport.pause_reading()
    for number in range(50):  # The answers come to 20 MB, more than a socket may leave unread.
        await socket.send("chat.history", {"sessionKey": "main"}, id=str(number))
    for _ in range(25):
        assert (await owner.call("chat.history", sessionKey="main"))["messages"]

    socket.ws._conn.transport.resume_reading()

    assert all([(await socket.response())["ok"] for _ in range(50)])


@pytest.mark.parametrize("has_tls", [False, True])
@pytest.mark.parametrize(
    ("limit", "users"), [("ACCOUNT", ["ann", "ann", "ann"]), ("TOTAL", ["ann", "ann", "cy"])]
)
async def test_unread_answers_are_bounded(claw, port, extras, monkeypatch, limit, users, has_tls):
    monkeypatch.setattr(f"{LIMITS}.MAX_{limit}_BYTES", (40 if limit == "ACCOUNT" else 60) * MIB)
    await claw.start({"gateway": {"tls": {"enabled": has_tls}}})
    port.http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=False))
    await claw.cleanups.enter_async_context(port.http)
    sockets = [await deaf(claw, port, user) for user in ["bob", *users]]
    for socket in sockets:
        await socket.send("large")
    await eventually(lambda: extras.answered == 4)

    answered = [await gets_its_answer(socket) for socket in sockets]

    cut = [user for user, ok in zip(["bob", *users], answered, strict=True) if not ok]
    assert cut == ["ann"]


async def test_frames_that_are_never_finished_are_bounded(claw, port, monkeypatch):
    monkeypatch.setattr(f"{LIMITS}.MAX_ACCOUNT_BYTES", 3 * MIB)
    await claw.start()
    first, second = [await as_account(claw, port, "ann") for _ in range(2)]
    for _ in range(4):  # Whole ones do not add up.
        assert (await first.call("health", {"padding": "x" * MIB}))["ok"]
    header = b"\x81\xff" + (20 * MIB).to_bytes(8, "big") + bytes(4)
    first.ws._conn.transport.write(header + b" " * (2 * MIB + MIB // 2))
    second.ws._conn.transport.write(header + b" " * MIB)

    assert await first.closed() != 1000
    second.ws._conn.transport.abort()  # A close frame would be read as more of the unfinished one.


@pytest.mark.parametrize(("limit", "other"), [("ACCOUNT", "ann"), ("TOTAL", "cy")])
async def test_running_requests_are_bounded(claw, port, extras, monkeypatch, limit, other):
    monkeypatch.setattr(f"{LIMITS}.MAX_{limit}_BYTES", 5 * MIB)
    await claw.start()
    first, second, bob = [await as_account(claw, port, user) for user in ("ann", other, "bob")]
    padded = {"padding": "x" * 3 * MIB}
    await first.send("slow", padded)
    await first.call("health")

    assert (await second.call("health", padded))["error"]["retryable"]
    assert (await bob.call("health"))["ok"]

    extras.release.set()
    await first.response()
    assert (await second.call("health", padded))["ok"]
