"""`claw node` and `claw nodes`, as people type them."""

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from openclaw import RpcError
from openclaw_node_host.api import NodeCommand
from openclaw_testkit import plugin
from openclaw_testkit.gateway import Daemon


async def test_a_node_keeps_only_its_own_token_and_opens_no_port(claw, fleet, brain):
    await claw.start(brain("hub"))
    machine, secret = fleet.machine("office"), claw.env["OPENCLAW_GATEWAY_TOKEN"]
    daemon = await fleet.spawn("office", brain("office"), {"gateway": {"bind": "lan"}})
    if sys.platform == "linux":
        sockets = set()
        for each in Path(f"/proc/{daemon.pid}/fd").iterdir():
            with suppress(FileNotFoundError):  # It has been closed meanwhile.
                sockets.add(str(each.readlink()))
        rows = [line.split() for f in Path("/proc/net").glob("tcp*") for line in f.open()]
        assert not [row for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    assert "heard" in (await machine.run("agent", "-m", "hi")).stdout
    [first] = (await (await claw.connect()).call("node.list"))["nodes"]
    assert await daemon.stop() == 0
    files = [each for each in machine.paths.home.rglob("*") if each.is_file()]
    assert not [each for each in files if secret.encode() in each.read_bytes()]

    del machine.env["OPENCLAW_GATEWAY_TOKEN"]
    await fleet.spawn("office")
    [again] = (await (await claw.connect()).call("node.list"))["nodes"]
    assert again["nodeId"] == first["nodeId"]


async def test_what_is_missing_to_join_is_named(claw, fleet, brain):
    await claw.start(brain("hub"))
    machine, url = fleet.machine("office"), await fleet.gateway_url()
    assert "--gateway" in (await machine.run("node")).stderr
    machine.env["OPENCLAW_GATEWAY_TOKEN"] = "not-the-secret"
    wrong = await machine.run("node", "--gateway", url.replace("ws", "http") + "/#code=abc")
    assert wrong.code == 1 and "refused this node" in wrong.stderr
    wordy = await machine.run("node", "--gateway", url, "--description", "x" * 2001)
    assert wordy.stderr.endswith("description: String should have at most 2000 characters\n")
    assert "not an address" in (await machine.run("node", "--gateway", "127.0.0.1:99999")).stderr
    del machine.env["OPENCLAW_GATEWAY_TOKEN"]
    assert "OPENCLAW_ACCOUNT_TOKEN" in (await machine.run("node", "--gateway", url)).stderr


async def test_a_node_whose_account_is_revoked_ends(claw, fleet, brain):
    await claw.start(brain("hub"))
    daemon = await fleet.spawn("office", brain("office"), jwt=await claw.account("ann"))
    assert (await claw.run("accounts", "revoke", "ann")).code == 0
    assert await daemon.wait() == 1 and "refused this node" in daemon.output


async def test_nodes_are_listed_described_invoked_and_routed(claw, fleet, brain, tmp_path):
    await claw.start(brain("hub"), {"gateway": {"nodes": {"allowCommands": ["scan.*"]}}})
    assert "No node is online" in (await claw.run("nodes")).stdout

    async def scan(host, params):
        return {"format": "png", "base64": "QUJD", **params}

    async def never(host):
        return False

    commands = [NodeCommand("scan.page", scan), NodeCommand("scan.film", scan, never)]
    scanner = {"scanner": plugin(register_extensions=lambda: commands)}
    await fleet.join("office", brain("office"), description="printer \x1b[2J", plugins=scanner)
    listing = (await claw.run("nodes", "list")).stdout
    assert "office" in listing and "printer" in listing and "\x1b" not in listing
    offered = (await claw.run("nodes", "describe", "office", "--json")).json()["commands"]
    assert {"scan.page", "system.run"} <= {*offered} and not {"scan.film", "location.get"} & {
        *offered
    }

    run = json.dumps({"command": [sys.executable, "-c", "print(6 * 7)"]})
    ran = await claw.run("nodes", "invoke", "office", "system.run", "--params", run, "--yes")
    assert ran.json()["stdout"] == "42\n"
    saved = await claw.run("nodes", "invoke", "office", "scan.page", "-o", str(tmp_path / "a.png"))
    assert saved.code == 0 and (tmp_path / "a.png").read_bytes() == b"ABC"
    which = ("system.which", "--params", '{"bins": ["sh"]}', "-o", str(tmp_path / "b.png"))
    assert "no file" in (await claw.run("nodes", "invoke", "office", *which)).stderr

    *tiers, verdict = (await claw.run("nodes", "route", "use the printer")).stdout.splitlines()
    assert [each.split()[:2] for each in tiers] == [
        *(["llm", "passes"], ["bm25", "office"], ["recent", "passes"], ["gateway", "gateway"])
    ]
    assert verdict == "It would run on office, by the bm25 tier."


@pytest.mark.parametrize(
    "config",
    [{"tools": {"exec": {"security": "deny"}}}, {"nodeHost": {"denyCommands": ["*.run*"]}}],
)
async def test_a_machines_owner_can_switch_commands_off(claw, fleet, brain, config):
    await claw.start(brain("hub"))
    await fleet.join("office", brain("office"), config)
    with pytest.raises(RpcError, match="does not offer it"):
        await (await claw.connect()).call("node.invoke", nodeId="office", command="system.run")


@pytest.mark.parametrize("start", ["gateway", "node"])
async def test_an_agent_asks_before_it_acts_on_another_machine(
    claw, fleet, brain, do, reply, tmp_path, start
):
    await claw.start(brain("hub"))
    await fleet.join("office", brain("office"))
    here = claw if start == "gateway" else (await fleet.join("laptop", brain("laptop"))).claw
    me = await here.connect()
    await me.ask("hello")
    which = do("nodes", node="office", command="system.which", params={"bins": ["sh"]})
    assert "/sh" in await me.ask(which)
    touch = {"command": ["touch", str(tmp_path / "ran")]}
    run = await me.send(do("nodes", node="office", command="system.run", params=touch))
    asked = await me.next_event("exec.approval.requested")
    assert not (tmp_path / "ran").exists()
    await me.call("exec.approval.resolve", id=asked["id"], decision="allow-once")
    await reply(me, run)
    assert (tmp_path / "ran").exists()


async def test_a_node_joins_over_tls_and_is_told_how(claw, fleet, brain):
    await claw.start(brain("hub"), {"gateway": {"tls": {"enabled": True}}})
    machine, url = fleet.machine("office"), await fleet.gateway_url()
    assert "--tls-fingerprint" in (await machine.run("node", "--gateway", url)).stderr
    plain = Daemon(await machine.spawn("node", "--gateway", url.replace("wss", "ws")))
    machine.cleanups.push_async_callback(plain.kill)
    await plain.wait_for("wss://")
    await plain.stop()
    me = await claw.connect()
    pin = {"nodeHost": {"tlsFingerprint": me.gateway.options.tls_fingerprint}}
    await fleet.join("office", brain("office"), pin)
    file = [{"fileName": "a.txt", "content": "QUJD"}]
    assert "a.txt" in await me.ask("see", targetNodeId="office", attachments=file)


async def test_two_copies_of_a_node_do_not_fight_for_ever(claw, fleet, brain):
    await claw.start(brain("hub"))
    first, keys = await fleet.spawn("office", brain("office")), fleet.machine("copy").paths.data
    keys.mkdir(parents=True, exist_ok=True)
    shutil.copy(fleet.machine("office").paths.data / "node.json", keys)
    await fleet.join("copy", brain("copy"))
    assert await first.wait() == 1 and "node.json" in first.output


async def test_the_environment_of_a_command_stays_out_of_the_log(claw, fleet, brain, caplog):
    await claw.start(brain("hub"))
    await fleet.join("office", brain("office"))
    params = json.dumps({"command": [sys.executable, "-V"], "env": {"API_KEY": "hunter2"}})
    with caplog.at_level("INFO"):
        ran = await claw.run("nodes", "invoke", "office", "system.run", "--params", params, "-y")
    assert ran.json()["success"]
    assert "API_KEY" in caplog.text and "hunter2" not in caplog.text
