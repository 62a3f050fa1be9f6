import asyncio
import os
import signal
import socket
import sys

import pytest

from openclaw import Host
from openclaw_gateway.api import NoGateway
from openclaw_testkit import Scratch
from openclaw_testkit.ports import free_port

posix = pytest.mark.skipif(os.name != "posix", reason="it sends signals")

LEAKY = """
import logging
from openclaw import hookimpl

@hookimpl
async def gateway_stop(host):
    try:
        raise ValueError(host.config.value("gateway.auth.token") + "\\x1b[2J")
    except ValueError:
        logging.getLogger("leaky").exception("it broke")
"""


@posix
async def test_a_first_run_makes_a_token_and_never_shows_it(claw):
    del claw.env["OPENCLAW_GATEWAY_TOKEN"]
    claw.add_plugin("leaky", LEAKY)
    claw.add_plugin("broken", "raise ImportError('no libfoo')")
    claw.configure({"gateway": {"prot": 1}})
    daemon = await claw.up()
    client = await claw.connect()
    status = await claw.run("status")
    for text in (daemon.output, status.stdout):
        for fact in [daemon.url, str(claw.workspace), "claw setup", "no libfoo", "'port'"]:
            assert fact in text
    assert daemon.output.count("no libfoo") == 1

    assert await daemon.stop() == 0
    assert await client.closed() == 1012
    assert client.events[-1]["event"] == "shutdown"
    token = client.gateway.options.token
    assert token in claw.paths.config.read_text()
    log = (claw.paths.logs / "gateway.log").read_text()
    assert "Traceback" in log
    assert "Traceback" not in daemon.output
    for text in (daemon.output, log):
        assert r"ValueError: [redacted]\u001b[2J" in text
        assert token not in text


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
async def test_other_signals_stop_it_cleanly_too(claw, model, name):
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN and name == "SIGHUP":
        previous = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests run under nohup.
        claw.cleanups.callback(signal.signal, signal.SIGHUP, previous)
    claw.configure(model.config)
    daemon = await claw.up()
    client = await claw.connect()
    daemon.process.send_signal(getattr(signal, name))
    assert (await daemon.wait(), await client.closed()) == (0, 1012)
    assert "scripted/test" in daemon.output
    assert daemon.output.endswith("Next: claw chat\n")


async def test_a_second_gateway_names_the_first(claw, tmp_path):
    first = await claw.up()
    other = Scratch(tmp_path / "other")
    claw.cleanups.push_async_callback(other.aclose)
    same_port = other.run("up", "--port", first.url.rpartition(":")[2])
    for second in await asyncio.gather(claw.run("up"), same_port):
        assert second.code == 1
        assert f"pid {first.pid}" in second.stderr
        assert str(claw.paths.state) in second.stderr
    assert not other.workspace.exists()
    await claw.connect()


@pytest.mark.heavy("kill")
async def test_a_killed_gateway_leaves_nothing_in_the_way(claw):
    claw.env["OPENCLAW_GATEWAY_PORT"] = str(free_port())
    daemon = await claw.up()
    await daemon.kill()
    with socket.create_server(("127.0.0.1", int(daemon.url.rpartition(":")[2]))) as stranger:
        with pytest.raises(NoGateway):
            await claw.connect()
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()
    status = await claw.run("status", "--json")
    assert (status.code, "claw up" in status.stderr) == (1, True)
    assert '"running": false' in status.stdout
    await claw.start()
    await claw.connect()


async def test_a_state_directory_that_cannot_be_read_is_named(claw, tmp_path):
    (file := tmp_path / "a-file").touch()
    claw.env["OPENCLAW_STATE_DIR"] = str(file)
    result = await claw.run("status")
    assert result.code == 1
    assert result.stderr.startswith("Error: ") and str(file) in result.stderr


async def test_up_exits_with_the_cause(claw):
    claw.configure({"gateway": {"tls": {"enabled": True, "certPath": "absent.pem"}}})
    failed = await claw.run("up")
    assert (failed.code, failed.stderr.count("\n"), "absent.pem" in failed.stderr) == (1, 1, True)


@pytest.mark.parametrize(
    ("gateway", "env", "cause"),
    [
        ({"auth": {"mode": "password"}}, {}, "OPENCLAW_GATEWAY_PASSWORD"),
        ({}, {"OPENCLAW_GATEWAY_PORT": "http"}, "from 0 to 65535"),
        ({"bind": "tailnet"}, {"PATH": ""}, "tailscale program"),
        ({"bind": "custom", "customBindHost": "box"}, {}, "IP address"),
    ],
)
async def test_settings_that_cannot_work_are_named(claw, gateway, env, cause):
    claw.env |= env
    assert cause in (await claw.start({"gateway": gateway})).plugins.failures["gateway"]


@pytest.mark.skipif(sys.platform != "linux", reason="127.0.0.2 stands in for the tailnet")
async def test_loopback_is_served_beside_any_other_address(claw, port, tailscale):
    await claw.start({"gateway": {"bind": "tailnet"}})
    urls = (await (await claw.connect()).gateway.status()).gateway.urls
    assert urls[:2] == (port.url.replace("127.0.0.1", "127.0.0.2"), port.url)


async def test_ipv6_loopback_is_served_where_the_machine_has_it(claw, port):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    await claw.start()
    async with port.client(url=port.url.replace("127.0.0.1", "[::1]")) as client:
        assert client.options.url in (await client.status()).gateway.urls


async def test_a_certificate_that_is_not_in_use_is_pointed_out(claw):
    await claw.start({"gateway": {"tls": {"certPath": "mine.pem"}}})
    (warning,) = (await (await claw.connect()).gateway.status()).config.warnings
    assert "TLS is off" in warning


async def test_an_invalid_edit_leaves_the_last_good_config_serving(claw, model):
    del claw.env["OPENCLAW_GATEWAY_TOKEN"]
    host = await claw.start(model.config)
    text = claw.paths.config.read_text()
    claw.paths.config.write_text(
        text.replace('"scripted/test"', '"scripted/test", maxConcurrent: x')
    )
    for _ in ("while it runs", "after a restart"):
        client = await claw.connect()
        assert await client.ask("hi") == "ok"
        assert "agents.defaults.maxConcurrent" in (await client.gateway.status()).config.error
        await host.stop()
        host = await claw.start()
    assert "agents.defaults.maxConcurrent" in (await claw.run("status")).stdout
    claw.paths.config.write_text(text)
    assert (await (await claw.connect()).gateway.status()).config.error is None


async def test_status_says_which_settings_are_not_in_force(claw):
    await claw.start()
    env = dict(claw.env)
    claw.configure({"gateway": {"tls": {"enabled": True}, "auth": {"token": "ignored"}}})
    claw.env = env
    restart, override = (await (await claw.connect()).gateway.status()).config.warnings
    assert "restart" in restart
    assert "OPENCLAW_GATEWAY_TOKEN overrides" in override


async def test_call_prints_the_last_response(claw, model):
    await claw.start(model.config)
    params = '{"message": "hi", "idempotencyKey": "k"}'
    final = (await claw.run("call", "agent", "--params", "-", stdin=params)).json()
    assert final["result"]["payloads"] == [{"text": "ok", "mediaUrl": None}]
    assert "Did you mean 'status'?" in (await claw.run("call", "staus")).stderr
    assert "not JSON" in (await claw.run("call", "status", "--params", "{a}")).stderr


async def test_the_rest_of_claw_devices(claw, port, key):
    await claw.start()
    request = await port.refused(port.REMOTE)
    assert (await claw.run("devices", "reject", request["requestId"])).code == 0
    node, operator = await port.admitted(device=key, role="node"), await port.admitted(device=key)
    assert "--role" in (await claw.run("devices", "rotate", key.id)).stderr
    assert (await claw.run("devices", "rotate", key.id, "--role", "node")).code == 0
    assert await node.closed() == 4001
    assert (await claw.run("devices", "remove", key.id)).code == 0
    assert await operator.closed() == 4001
    known = (await claw.run("devices", "--json")).json()
    assert (len(known["pending"]), len(known["paired"])) == (0, 1)


async def test_doctor_warns_of_weak_access(claw):
    claw.configure({"gateway": {"bind": "lan", "auth": {"token": "short"}}})
    claw.configure({"gateway": {"tls": {"enabled": False}}})
    host = Host(env=claw.env)
    claw.cleanups.push_async_callback(host.stop)
    await host.load()
    short, clear = await host.registry.checks["gateway access"].run(host)
    assert "is short" in short.message
    assert "gateway.tls.enabled" in clear.fix
