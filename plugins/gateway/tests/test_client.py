import asyncio
import hashlib
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from openclaw import ClawError, RpcError
from openclaw_gateway.api import (
    DISCONNECTED,
    REFRESHED,
    RETRYING,
    ClientOptions,
    Disconnected,
    GatewayClient,
    NoGateway,
    connect,
)
from openclaw_gateway.server.client_socket import ClientSocket
from openclaw_testkit import Answer, FakeClock, Scratch
from openclaw_testkit.ports import free_port


class Impatient(FakeClock):
    """Its sleeps end when the test says so, and it tells how long they were meant to be."""

    def __init__(self):
        super().__init__()
        self.sleeps = asyncio.Queue()

    async def sleep(self, seconds):
        if seconds > 30:  # The watchdog's.
            return await super().sleep(seconds)
        self.sleeps.put_nowait((seconds, woken := asyncio.Event()))
        return await woken.wait()


async def test_it_reconnects_with_growing_pauses(claw, port, key):
    claw.env["OPENCLAW_GATEWAY_PORT"] = str(free_port())
    host, clock = await claw.start(), Impatient()
    async with port.client(clock, identity=key) as client:
        events = client.events(DISCONNECTED, REFRESHED)
        await host.stop()
        assert (await anext(events)).event == DISCONNECTED
        waiting = asyncio.create_task(client.health())
        for longest in (1, 2, 4, 8, 16, 30, 30):
            seconds, woken = await clock.sleeps.get()
            assert 0.8 * longest <= seconds <= longest
            woken.set()
        _, woken = await clock.sleeps.get()
        await claw.start()
        woken.set()
        assert (await anext(events)).payload == {"reason": "reconnected"}
        assert (await waiting).ok


async def test_it_takes_a_hello_that_says_little_of_a_channel(claw, port, key):
    await claw.start()
    async with port.client(FakeClock(), identity=key) as client:
        hello = client.hello.to_json()
    hello["snapshot"]["health"]["channels"] = {"telegram": {"configured": True, "lastError": None}}

    telegram = type(client.hello).model_validate(hello).snapshot.health.channels["telegram"]

    assert (telegram.configured, telegram.connected, telegram.state) == (True, False, "unknown")


async def test_it_gives_up_on_a_wrong_secret(claw, port):
    host, clock = await claw.start({"gateway": {"auth": {"token": "old"}}}), Impatient()
    async with port.client(clock, token="old") as client:
        claw.configure({"gateway": {"auth": {"token": "new"}}})
        await host.refresh_config()
        (await clock.sleeps.get())[1].set()
        assert (await client.wait_closed()).details["code"] == "AUTH_TOKEN_MISMATCH"
        with pytest.raises(RpcError):
            await client.health()
        with pytest.raises(RpcError):
            await anext(client.events())


async def test_it_drops_a_silent_gateway_and_fails_the_calls_under_way(claw, port, model, clock):
    await claw.start(model.config, clock=FakeClock())
    model.add(Answer(hold=asyncio.Event()))
    async with port.client(clock, reconnect=False) as client:
        asking = asyncio.create_task(client.agent("hi"))
        await model.wait_for(1)
        await client.health()
        await clock.expire(60)
        with pytest.raises(Disconnected, match="silent for 60 s"):
            await asking


async def test_it_refreshes_its_state_after_a_gap(claw, port, key, monkeypatch):
    await claw.start()
    async with port.client() as client:
        with monkeypatch.context() as congested:
            send = ClientSocket.send
            congested.setattr(
                ClientSocket, "send", lambda *args, droppable=False: droppable or send(*args)
            )
            await port.admitted(device=key)
        await client.health()
        assert key.id not in [each.device_id for each in client.presence]
        with client.events(REFRESHED) as events:
            await port.refused(port.REMOTE)
            assert (await anext(events)).payload == {"reason": "gap"}
        assert key.id in [each.device_id for each in client.presence]


async def test_typed_calls(claw, model):
    await claw.start(model.config)
    async with connect(env=claw.env) as client:
        with client.events("chat") as events:
            started = await client.chat_send("main", "hi")
            assert (await anext(events)).payload["runId"] == started.run_id
        assert (await client.agent_wait(started.run_id)).status == "ok"
        assert len((await client.chat_history("main")).messages) == 2
        assert not (await client.chat_abort("main")).aborted
        assert (await client.sessions(agent_id="main")).sessions[0].model == "test"
        with pytest.raises(TypeError, match="sesion_key"):
            await client.agent("hi", sesion_key="a")


async def test_commands_get_in_by_device_token_when_their_shell_lacks_the_secret(claw):
    await claw.start({"gateway": {"auth": {"password": "${OPENCLAW_GATEWAY_TOKEN}"}}})
    await asyncio.gather(*(claw.connect() for _ in range(4)))
    del claw.env["OPENCLAW_GATEWAY_TOKEN"]
    client = (await claw.connect()).gateway
    assert client.hello.auth.method == "device-token"
    assert len((await client.devices()).paired) == 1


async def test_this_installs_secret_never_goes_to_another_gateway(claw, port, tmp_path):
    await claw.start(same := {"gateway": {"auth": {"token": "the-same-token"}}})
    laptop = Scratch(tmp_path / "laptop")
    claw.cleanups.push_async_callback(laptop.aclose)
    laptop.configure(same)
    with pytest.raises(NoGateway, match="claw up"):
        await laptop.connect()
    laptop.configure({"gateway": {"mode": "remote", "remote": {"url": port.url}}})
    with pytest.raises(RpcError, match="token missing"):
        await laptop.connect()
    laptop.configure({"gateway": {"remote": {"token": "the-same-token"}}})
    await laptop.connect()


async def test_a_remotes_secret_goes_to_that_remote_alone(claw, port, tmp_path):
    await claw.start({"gateway": {"auth": {"token": "the-same-token"}}})
    laptop = Scratch(tmp_path / "laptop")
    claw.cleanups.push_async_callback(laptop.aclose)
    laptop.configure(
        {"gateway": {"remote": {"url": "ws://127.0.0.1:1", "token": "the-same-token"}}}
    )
    del laptop.env["OPENCLAW_GATEWAY_TOKEN"]
    laptop.env["OPENCLAW_GATEWAY_URL"] = port.url
    with pytest.raises(RpcError, match="token missing"):
        await laptop.connect()
    laptop.configure({"gateway": {"remote": {"url": f"{port.url}/"}}})
    await laptop.connect()


async def test_tls_with_a_pinned_certificate(claw, port):
    claw.env["PATH"] = ""  # Making a certificate takes no program.
    host = await claw.start({"gateway": {"tls": {"enabled": True}}})
    pin = (await (await claw.connect()).gateway.status()).gateway.tls_fingerprint
    address = ("127.0.0.1", int(port.url.rpartition(":")[2]))
    served = await asyncio.to_thread(ssl.get_server_certificate, address)
    assert hashlib.sha256(ssl.PEM_cert_to_DER_cert(served)).hexdigest() == pin
    for options, message in [
        ({}, "not trusted"),
        ({"tls_fingerprint": "0" * 64}, "not the pinned one"),
        ({"tls_fingerprint": pin, "url": port.url.replace("wss", "ws")}, "wss://"),
    ]:
        with pytest.raises(ClawError, match=message):
            async with port.client(**options):
                pass
    await host.stop()
    await claw.start({"gateway": {"tls": {"certPath": "claw/gateway-tls.pem"}}})
    async with port.client(tls_fingerprint="SHA256:" + bytes.fromhex(pin).hex(":")) as client:
        assert (await client.call("health", {"padding": "x" * 1_000_000}))["ok"]


def test_the_api_imports_no_server():
    code = "import sys; from openclaw_gateway.api import connect; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "openclaw_gateway.api" in modules
    assert not {"aiohttp.web", "openclaw_gateway.server", "sqlite3", "rich"} & {*modules}


def test_the_extension_points_import_no_client():
    code = "import sys; from openclaw_gateway.api import NODE_JOINED; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"aiohttp", "nacl", "click", "openclaw_client.protocol"} & {*modules}


async def test_it_can_wait_for_a_gateway_and_then_for_its_approval(claw, port, key):
    claw.env["OPENCLAW_GATEWAY_PORT"] = str(free_port())
    host, clock = await claw.start(), Impatient()
    options = ClientOptions(url=port.url, identity=key, token=port.token, headers=dict(port.REMOTE))
    await host.stop()
    client, heard = GatewayClient(options, wait=True, clock=clock), []
    client.subscribe(lambda frame: frame.event == RETRYING and heard.append(frame.payload))
    entering = asyncio.create_task(claw.cleanups.enter_async_context(client))
    _, woken = await clock.sleeps.get()
    assert "cannot reach" in heard[0]["reason"]
    await claw.start()
    woken.set()
    seconds, woken = await clock.sleeps.get()
    assert 1.6 <= seconds <= 2
    owner = await claw.connect()
    await owner.call("device.pair.approve", requestId=heard[1]["details"]["requestId"])
    woken.set()
    assert (await (await entering).health()).ok


async def test_the_documented_example_runs(claw, model, monkeypatch, capsys):
    await claw.start(model.config)
    model.add("One file.", "It is AGENTS.md.")
    for name in ("OPENCLAW_GATEWAY_URL", "OPENCLAW_HOME", "OPENCLAW_STATE_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENCLAW_GATEWAY_TOKEN", claw.env["OPENCLAW_GATEWAY_TOKEN"])
    page = (Path(__file__).parents[3] / "docs" / "protocol.md").read_text(encoding="utf-8")
    exec(page.split("```python")[1].split("```")[0], example := {})
    await example["main"]()
    assert capsys.readouterr().out == "One file.\nIt is AGENTS.md.\n"
