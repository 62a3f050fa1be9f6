"""Real clients against a real `claw up`. test_upstream_clients.py runs this, with no network."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest

from openclaw import RpcError
from openclaw_testkit import Answer
from openclaw_testkit.scratch import Completed

TOKEN = "interoperability-token"
WITHOUT_DEVICE = {"gateway": {"auth": {"allowLocalWithoutDevice": True}}}

pytestmark = [pytest.mark.timeout(300), pytest.mark.usefixtures("only_loopback")]
each_release = pytest.mark.parametrize("release", ["up-2026.5.7", "up-2026.9.6"])


@pytest.fixture
def up(claw, model):
    async def start(*config):
        claw.configure(model.config, {"gateway": {"auth": {"token": TOKEN}}}, *config)
        return (await claw.up()).url

    return start


@pytest.fixture
def node(claw, tmp_path):
    home = tmp_path / "client"
    home.mkdir()
    quiet = dict.fromkeys(("OPENCLAW_NO_AUTO_UPDATE", "OPENCLAW_DISABLE_BONJOUR", "NO_COLOR"), "1")

    async def run(*arguments, **env):
        process = await asyncio.create_subprocess_exec(
            *("node", *arguments),
            env={"PATH": claw.env["PATH"], "HOME": str(home), "DO_NOT_TRACK": "1"} | quiet | env,
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        stdout, stderr = await process.communicate()
        return Completed(process.returncode, stdout.decode(), stderr.decode())

    return run


@pytest.fixture
def openclaw(node, installed, release):
    async def run(url, *arguments):
        program = installed(release) / "openclaw/openclaw.mjs"
        result = await node(
            program, *arguments, OPENCLAW_GATEWAY_URL=url, OPENCLAW_GATEWAY_TOKEN=TOKEN
        )
        # When a gateway fails it, `agent` runs a model of its own and may still succeed.
        assert "EMBEDDED FALLBACK" not in result.stdout + result.stderr, result
        return result

    return run


@each_release
async def test_health(up, openclaw):
    url = await up(WITHOUT_DEVICE)

    health = (await openclaw(url, "health", "--json")).json()
    in_words = await openclaw(url, "health")

    assert health["ok"] is True and health["defaultAgentId"] == "main"
    assert in_words.code == 0 and "main (default)" in in_words.stdout, in_words


@each_release
async def test_a_refusal_names_the_setting_that_lets_it_in(up, openclaw):
    result = await openclaw(await up(), "health")

    assert result.code != 0
    assert "gateway.auth.allowLocalWithoutDevice" in result.stdout + result.stderr, result


@each_release
async def test_agent_and_devices(up, openclaw, release, claw, model):
    # The older release signs these two commands, so it needs no setting.
    url = await (up() if release == "up-2026.5.7" else up(WITHOUT_DEVICE))
    (claw.workspace / "note.txt").write_text("the kettle is on")
    model.add(Answer(calls=[("read", {"path": "note.txt"})]), "Grüße: tea is coming.")

    reply = await openclaw(url, "agent", "--agent", "main", "--message", "what does it say?")
    ours = await (await claw.connect()).call("device.pair.list")
    listed = await openclaw(url, "devices", "list")

    assert (reply.code, reply.stdout.strip()) == (0, "Grüße: tea is coming."), reply
    assert "what does it say?" in model.requests[0].last
    assert "the kettle is on" in model.requests[1].last
    assert listed.code == 0 and f"Paired ({len(ours['paired'])})" in listed.stdout, listed
    assert len(ours["paired"]) == (2 if release == "up-2026.5.7" else 1)


@each_release
async def test_cron(up, openclaw, claw, model):
    url = await up(WITHOUT_DEVICE)
    client = await claw.connect()
    model.add("Sunny.")

    async def cron(*arguments):
        result = await openclaw(url, "cron", *arguments)
        assert result.code == 0, result
        return result

    assert (await cron("list", "--json")).json()["jobs"] == []
    yearly = ("--cron", "0 7 1 1 *", "--tz", "Asia/Tokyo", "--message", "Weather?")
    id = (await cron("add", "--name", "weather", *yearly)).json()["id"]
    await cron("add", "--name", "tea", "--at", "2h", "--system-event", "Tea")
    await cron("edit", id, "--message", "Forecast?", "--every", "3h")
    await cron("run", id)
    await client.next_event("cron", lambda event: event["action"] == "finished")
    (run,) = (await cron("runs", "--id", id)).json()["entries"]
    listed, shown = (await cron("list")).stdout, (await cron("show", "weather")).stdout
    assert (await cron("disable", id)).json()["enabled"] is False
    await cron("rm", id)

    assert "Forecast?" in model.requests[0].last and run["summary"] == "Sunny."
    assert "tea" in listed and "every 3h" in listed and "ok" in listed and id in shown
    assert (await cron("status")).json()["jobs"] == 1


@pytest.mark.parametrize(("library", "protocol"), [("node-0.1.0", 3), ("node-0.14.0", 4)])
async def test_the_library_chats(up, node, installed, model, library, protocol):
    url = await up()
    model.add("The first answer.", "The second, 你好.")

    script = Path(__file__).with_name("chat.cjs")
    learnt = (await node(script, url, TOKEN, NODE_PATH=str(installed(library)))).json()

    assert learnt["protocol"] == protocol and learnt["health"]["ok"] is True
    assert learnt["replies"] == ["The first answer.", "The second, 你好."]
    assert [row["key"] for row in learnt["sessions"]["sessions"]] == ["agent:main:main"]
    assert [each["role"] for each in learnt["history"]["messages"]] == ["user", "assistant"] * 2


@each_release
async def test_its_node_host_joins_and_is_invoked(
    claw, up, node, openclaw, installed, release, tmp_path
):
    url = await up(WITHOUT_DEVICE)
    me, program = await claw.connect(), installed(release) / "openclaw/openclaw.mjs"
    rules = tmp_path / "client/.openclaw/openclaw.json"
    rules.parent.mkdir()
    rules.write_text(json.dumps({"tools": {"exec": {"security": "allowlist", "ask": "on-miss"}}}))
    where = ("--host", "127.0.0.1", "--port", url.rpartition(":")[2], "--display-name", "box")
    hosting = asyncio.ensure_future(
        node(program, "node", "run", *where, OPENCLAW_GATEWAY_TOKEN=TOKEN)
    )
    joining = asyncio.ensure_future(me.next_event("node.changed"))
    await asyncio.wait([hosting, joining], return_when="FIRST_COMPLETED")
    assert not hosting.done(), hosting.result()

    which = ("system.which", "--params", '{"bins": ["sh"]}')
    assert (await claw.run("nodes", "invoke", "box", *which)).json()["bins"]["sh"].endswith("/sh")
    assert "box" in (await openclaw(url, "nodes", "list")).stdout
    theirs = await openclaw(url, "nodes", "invoke", "--node", "box", "--command", *which, "--json")
    assert theirs.json()["payload"]["bins"]["sh"].endswith("/sh")

    mark = tmp_path / "mark"
    touch = {"command": ["/usr/bin/touch", str(mark)]}
    denied = asyncio.ensure_future(
        me.call("node.invoke", nodeId="box", command="system.run", params=touch)
    )
    asked = await me.next_event("exec.approval.requested")
    await me.call("exec.approval.resolve", id=asked["id"], decision="deny")
    with pytest.raises(RpcError, match="denied"):
        await denied
    assert not mark.exists()
    ran = await claw.run(
        "nodes", "invoke", "box", "system.run", "--params", json.dumps(touch), "--yes"
    )
    assert ran.code == 0 and ran.json()["exitCode"] == 0 and mark.exists(), ran
    hosting.cancel()
