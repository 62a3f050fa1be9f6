"""A gateway and another machine, on a network of their own. test_two_machines.py runs these."""

import asyncio
import json
import re
import shlex
import subprocess
import sys
from contextlib import suppress

import aiohttp
import pytest
from aiohttp import web

from openclaw import ClawError
from openclaw_gateway.api import ClientOptions, DeviceIdentity, GatewayClient
from openclaw_testkit.gateway import Daemon

HUB, OFFICE = "10.77.0.1", "10.77.0.2"
PLAINTEXT = "OPENCLAW_ALLOW_INSECURE_PRIVATE_WS"


@pytest.fixture(scope="module")
def python_there(tmp_path_factory):
    """An interpreter on the other machine."""
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    assert not any(links), "run test_two_machines.py, which takes the network away"
    hold = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        there = f"{subprocess.getoutput('command -v nsenter')} -t {other.pid} -n"
        for command in [
            f"ip link add name hub type veth peer name office netns {other.pid}",
            f"ip address add {HUB}/24 dev hub && ip link set hub up && ip link set lo up",
            f"{there} ip address add {OFFICE}/24 dev office && {there} ip link set office up",
            f"{there} ip link set lo up",
        ]:
            subprocess.run(command, shell=True, check=True)
        script = tmp_path_factory.mktemp("there") / "python"
        script.write_text(f'#!/bin/sh\nexec {there} {shlex.quote(sys.executable)} "$@"\n')
        script.chmod(0o755)
        yield script


@pytest.fixture
async def office(fleet, brain, model, python_there):
    await web.TCPSite(model._runner, HUB, int(model.url.rpartition(":")[2])).start()
    model.url = model.url.replace("127.0.0.1", HUB)
    machine = fleet.machine("office")
    machine.python = python_there
    machine.configure(brain("office"))
    del machine.env["OPENCLAW_GATEWAY_TOKEN"]
    return machine


async def join(machine, *arguments):
    node = Daemon(await machine.spawn(*arguments, "--name", "office"))
    machine.cleanups.push_async_callback(node.kill)
    await node.wait_for("It offers")
    return node


async def invitation(claw):
    return (await claw.run("devices", "invite", "--json")).json()


async def test_the_printed_command_joins_a_node_over_tls(claw, brain, office, fleet):
    claw.configure(brain("hub"))
    claw.env["PATH"] = ""  # There is no openssl.
    hub = await claw.up("--bind", "lan")
    command = (await hub.wait_for(r"Join +claw (node .*)\n"))[1].split()
    assert re.fullmatch(rf"wss://{HUB}:\d+", command[2])
    assert claw.env["OPENCLAW_GATEWAY_TOKEN"] not in hub.output

    node = await join(office, *command)
    me = await claw.connect()
    assert me.gateway.options.url.startswith("ws://127.0.0.1:")
    file = [{"fileName": "a.txt", "content": "QUJD"}]
    assert "a.txt" in await me.ask("see", targetNodeId="office", attachments=file)

    await node.stop()
    await hub.stop()
    await claw.up("--bind", "lan", "--port", command[2].rpartition(":")[2])
    await join(office, *command)
    stranger = await fleet.machine("stranger").run(*command)
    assert stranger.code == 1 and "claw devices invite" in stranger.stderr


async def test_a_node_that_was_paired_in_clear_keeps_its_pairing(claw, brain, office):
    host = await claw.start(brain("hub"), {"gateway": {"bind": "lan", "tls": {"enabled": False}}})
    before = await invitation(claw)
    office.env[PLAINTEXT] = "1"
    await (await join(office, *before["command"].split()[1:])).stop()
    del office.env[PLAINTEXT]
    await host.stop()
    claw.env["OPENCLAW_GATEWAY_PORT"] = before["url"].rpartition(":")[2]
    await claw.start({"gateway": {"tls": {"enabled": None}}})

    refused = await office.run("node", "--gateway", before["url"])
    after = await invitation(claw)
    assert refused.code == 1 and after["url"] in refused.stderr

    await join(
        office, "node", "--gateway", after["url"], "--tls-fingerprint", after["tlsFingerprint"]
    )


async def test_no_client_of_ours_talks_to_another_machine_in_clear(claw, office):
    heard = []

    async def listen(request):
        heard.append(request.remote)
        raise web.HTTPTemporaryRedirect(url.replace("ws", "http"))

    runner = web.ServerRunner(web.Server(listen))
    await runner.setup()
    claw.cleanups.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, "0.0.0.0", 0).start()
    url = f"ws://{HUB}:{runner.addresses[0][1]}"

    office.env["OPENCLAW_GATEWAY_URL"] = url
    for variable in ("OPENCLAW_GATEWAY_TOKEN", "OPENCLAW_ACCOUNT_TOKEN"):
        office.env[variable] = "a-long-secret"
        for command in (["status"], ["node", "--gateway", url]):
            assert "not encrypted" in (await office.run(*command)).stderr
    for address in (url, url.replace(HUB, "127.0.0.1")):  # The second redirects to the first.
        options = ClientOptions(url=address, identity=DeviceIdentity.generate(), token="secret")
        with pytest.raises(ClawError, match="not encrypted"):
            await GatewayClient(options).__aenter__()
    assert heard == ["127.0.0.1"]


async def test_the_gateway_asks_nobody_for_a_secret_in_clear(claw, python_there):
    await claw.start({"gateway": {"bind": "lan"}})
    secure = (await invitation(claw))["url"].replace("wss", "https")
    plain, forwarded = secure.replace("https", "http"), {"X-Forwarded-Proto": "https"}
    http = await claw.cleanups.enter_async_context(aiohttp.ClientSession())

    async with http.get(f"{plain}/a?b=c", allow_redirects=False) as response:
        assert response.headers["Location"] == f"{secure}/a?b=c"
    async with http.get(f"{plain}/healthz") as response:
        assert response.status == 200
    with pytest.raises(aiohttp.ClientConnectorCertificateError):
        await http.ws_connect(plain)
    with pytest.raises(aiohttp.WSServerHandshakeError, match="426"):
        await http.ws_connect(plain, headers=forwarded)

    claw.configure({"gateway": {"trustedProxies": [HUB]}})
    await claw.connect()  # Which takes up the edit.
    async with http.ws_connect(plain, headers=forwarded) as socket:
        assert (await socket.receive_json())["event"] == "connect.challenge"


async def test_broken_and_silent_arrivals_hold_up_nobody(claw, office):
    host = await claw.start({"gateway": {"bind": "lan"}})
    invited = await invitation(claw)
    streams = []
    for first in (b"", b"\x16", b"\x16 is not TLS at all"):
        reader, writer = await asyncio.open_connection(HUB, invited["url"].rpartition(":")[2])
        writer.write(first)
        streams.append((reader, writer))

    office.configure({"gateway": {"remote": {"tlsFingerprint": invited["tlsFingerprint"]}}})
    office.env["OPENCLAW_GATEWAY_URL"] = invited["url"]
    office.env["OPENCLAW_ACCOUNT_TOKEN"] = await claw.account("ann")
    assert "pairing required" in (await office.run("status")).stderr

    await host.stop()
    for reader, writer in streams:
        with suppress(ConnectionError):
            await reader.read()
        writer.close()
