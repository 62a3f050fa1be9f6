"""Has a release write the state and examples that the tests in this folder open.

Run it with the release's own Python. README.md has the command.
"""

import asyncio
import base64
import json
import re
import shutil
import sys
import tarfile
import time
from contextlib import aclosing
from pathlib import Path

import openclaw
from openclaw_gateway.api import ClientOptions, DeviceIdentity, GatewayClient
from openclaw_testkit import Answer, Scratch, ScriptedModel, eventually
from openclaw_testkit.fleet import Fleet
from openclaw_testkit.telegram import FakeTelegram

RELEASE = Path(openclaw.__file__).parents[3]
FIXTURE = Path(__file__).with_name("0.1.0")
SECRET = "test-only-gateway-secret"
OWNER, GUEST, STRANGER = 11, 22, 33
PICTURE = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9Q"
    "DwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
NOTES = """\
- The boiler is serviced by Hartmann Heating every October.
- The spare bicycle key hangs behind the kitchen calendar.
- The dentist in Lisbon is Doctor Almeida.
"""
MODELS = {
    "providers": {
        "scripted": {
            "api": "openai-completions",
            "baseUrl": "${MODEL_URL}/v1",
            "apiKey": "none",
            "models": [
                {
                    "id": name,
                    "contextWindow": 200_000,
                    "input": ["text", "image"],
                    "cost": {"input": 3, "output": 15},
                }
                for name in ("test", "other")
            ],
        }
    }
}
DEFAULTS = {"model": "scripted/test", "userTimezone": "UTC"}
NODE_CONFIG = {
    "models": MODELS,
    "agents": {"defaults": DEFAULTS},
    "session": {"reset": {"mode": "off"}},
}
DREAMING = {"enabled": True, "minScore": 0, "minRecallCount": 1, "minUniqueQueries": 1}
GATEWAY_CONFIG = NODE_CONFIG | {
    "gateway": {"auth": {"token": SECRET}},
    "agents": {
        "defaults": DEFAULTS | {"compaction": {"keepRecentTokens": 1}},
        "list": [{"id": "main", "default": True}, {"id": "work", "model": "scripted/other"}],
    },
    "channels": {
        "telegram": {
            "botToken": FakeTelegram().token,
            "apiRoot": "${TELEGRAM_URL}",
            "allowFrom": [OWNER],
            "streaming": "off",
        }
    },
    "budgets": {"gateway": {"usd": 10}},
    "plugins": {"entries": {"memory-core": {"config": {"dreaming": DREAMING}}}},
}


def copy_examples():
    """Save each Python and JavaScript block of the release's docs, unchanged."""
    (folder := FIXTURE / "examples").mkdir(parents=True)
    for page in [RELEASE / "README.md", *RELEASE.glob("docs/*.md")]:
        blocks = re.findall(r"(?ms)^```(?:python|js)\n(.*?)^```", page.read_text("utf-8"))
        for number, code in enumerate(blocks, 1):
            # As text, so that no formatter, linter or test run takes them for today's code.
            (folder / f"{page.stem.lower()}-{number}.txt").write_text(code, "utf-8")


async def command(claw, *arguments, stdin=""):
    done = await claw.run(*arguments, stdin=stdin)
    assert done.code == 0, done
    return done.stdout.strip()


async def use_tool(client, model, text, tool, arguments, **params):
    model.add(Answer(calls=[(tool, arguments)]), f"Done: {text}")
    assert await client.ask(text, **params) == f"Done: {text}"


async def write_conversations(client, model):
    note = base64.b64encode(b"Milk and eggs").decode()
    files = [
        {"fileName": "list.txt", "mimeType": "text/plain", "content": note},
        {"fileName": "dot.png", "mimeType": "image/png", "content": PICTURE},
    ]
    await client.ask("Here are two files, 请看", attachments=files)
    await use_tool(client, model, "Make a plan", "write", {"path": "plan.md", "content": "Rest."})

    await client.ask("Before the reset", sessionKey="fresh")
    await client.call("sessions.reset", key="fresh")
    await client.ask("After the reset", sessionKey="fresh")

    for text in ("The first of three", "The second of three", "The third of three"):
        await client.ask(f"{text}. {'And so on. ' * 50}", sessionKey="long")
    usual, model.respond = model.respond, lambda request: "They counted to three."
    await client.ask("/compact", sessionKey="long")
    model.respond = usual
    await client.call("sessions.patch", key="long", label="Counting", model="scripted/other")

    await client.ask("For the second agent", agentId="work")


async def write_grant(client, model):
    # A grant is for one working directory, so this is one that every machine has.
    arguments = {"command": "echo granted", "workdir": "/"}
    run = asyncio.create_task(use_tool(client, model, "Run it", "exec", arguments))
    question = await client.next_event("exec.approval.requested")
    await client.call("exec.approval.resolve", id=question["id"], decision="allow-always")
    await run


async def write_memory(claw, client, model):
    """One fact is promoted, one promoted and then deleted, and one awaits the next sweep."""

    async def recall(query):
        await use_tool(client, model, query, "memory_search", {"query": query}, sessionKey="notes")
        signals = claw.workspace / "memory/.dreams/claw-signals.json"
        await eventually(lambda: signals.exists() and query.split()[0] in signals.read_text())

    (claw.workspace / "memory").mkdir(exist_ok=True)
    (claw.workspace / "memory/house.md").write_text(NOTES)
    await recall("boiler serviced")
    await recall("bicycle key")
    await command(claw, "memory", "promote", "--apply")
    memory = claw.workspace / "MEMORY.md"
    assert set(re.findall("boiler|bicycle|dentist", memory.read_text())) == {"boiler", "bicycle"}
    memory.write_text(re.sub(r".*bicycle.*\n", "", memory.read_text()))
    await recall("dentist Lisbon")


async def write_pairings(client, telegram):
    """Return the code of the pairing that is left waiting."""

    async def ask_to_pair(sender):
        telegram.say(sender, "Let me in")
        await telegram.until(lambda: [each for each in telegram.sent if each.chat == sender])
        listed = json.dumps(await client.call("channels.pairing.list"))
        return re.search(r'"code": "(\w+)"', listed)[1]

    telegram.say(OWNER, "I am the owner")
    await telegram.until_text("I am the owner")
    await client.call("channels.pairing.approve", code=await ask_to_pair(GUEST))
    telegram.say(GUEST, "I am a guest")
    await telegram.until_text("I am a guest")
    return await ask_to_pair(STRANGER)


async def write_accounts(claw):
    await command(claw, "accounts", "add", "ann", "--org", "acme")
    revoked = await command(claw, "accounts", "token", "ann", "--expires", "3650d")
    await command(claw, "accounts", "revoke", "ann")
    await command(claw, "accounts", "add", "bob", "--org", "acme")
    live = await command(claw, "accounts", "token", "bob", "--expires", "3650d")
    return {"revokedToken": revoked, "liveToken": live}


async def write_device(url):
    identity = DeviceIdentity(b"phone".ljust(32))
    options = ClientOptions(url=url, identity=identity, token=SECRET, scopes=("operator.read",))
    async with GatewayClient(options) as phone:
        return {"deviceSeed": identity.seed.hex(), "deviceToken": phone.hello.auth.device_token}


async def write_jobs(claw, client):
    await command(claw, "cron", "add", "--at", "30m", "--name", "bread", "Take the bread out")
    await command(claw, "cron", "add", "--every", "1h", "--name", "water", "Water the plants")
    yearly = ("--cron", "0 7 29 2 *", "--tz", "Europe/Lisbon", "--tools", "read", "--no-deliver")
    await command(claw, "cron", "add", *yearly, "--name", "leap", "It is leap day")
    jobs = {job["name"]: job["id"] for job in (await client.call("cron.list"))["jobs"]}
    await client.call("cron.run", id=jobs["water"])
    await client.next_event("cron", lambda event: event["action"] == "finished")
    await client.call("cron.update", id=jobs["leap"], patch={"enabled": False})


async def leave_work_unfinished(client, model, telegram):
    """Leave a failed reply, an unsent reply, a run that is under way and a message behind it."""
    await telegram.until_text("Water the plants")
    telegram.refuse("sendMessage", 403, "Forbidden: bot was blocked by the user")
    telegram.say(OWNER, "This reply fails")

    async def has_failed():
        return "blocked" in json.dumps(await client.call("channels.undelivered"))

    await eventually(has_failed)
    telegram.refuse("sendMessage", 429, "Too Many Requests", retry_after=120)
    telegram.say(OWNER, "This reply waits")
    await telegram.until(lambda: "This reply waits" in str(telegram.calls))

    model.add(Answer(hold=asyncio.Event()))
    count = len(model.requests)
    await client.send("This run is cut off", idempotencyKey="cut-off")
    request = await model.wait_for(count + 1)
    await client.send("This message waits", idempotencyKey="queued")
    return request.body["messages"]


async def record_answers(client):
    """Return what the release says of its state, as a method, its params and its result."""
    calls = [
        (method, {})
        for method in (
            "agents.list",
            "sessions.list",
            "device.pair.list",
            "channels.pairing.list",
            "channels.undelivered",
            "exec.approval.grants",
            "cron.runs",
            "ledger.usage",
            "memory.files",
        )
    ]
    calls += [
        ("cron.list", {"includeDisabled": True}),
        ("memory.get", {"path": "MEMORY.md"}),
        ("memory.search", {"query": "dentist"}),
    ]
    for row in (await client.call("sessions.list"))["sessions"]:
        calls.append(("chat.history", {"sessionKey": row["key"]}))
    for story in (await client.call("ledger.recent", limit=100))["messages"]:
        if story["fate"] not in ("waiting", "running", "sending"):
            calls.append(("ledger.why", {"id": story["id"]}))
    return [[method, params, await client.call(method, **params)] for method, params in calls]


async def write_state(folder):
    async with (
        ScriptedModel() as model,
        FakeTelegram() as telegram,
        aclosing(Scratch(folder / "gateway")) as claw,
        aclosing(Fleet(claw, folder / "nodes")) as fleet,
    ):
        model.respond = lambda request: f"Heard: {request.last[-200:]}"
        office = fleet.machine("office")
        claw.env |= {"MODEL_URL": model.url, "TELEGRAM_URL": telegram.url}
        office.env |= {"MODEL_URL": model.url, "OPENCLAW_GATEWAY_TOKEN": SECRET}
        claw.configure(GATEWAY_CONFIG)
        await command(claw, "auth", "add", "scripted", stdin="test-only-stored-key\n")
        facts = {"modelUrl": model.url, **await write_accounts(claw)}
        gateway = await claw.up()
        client = await claw.connect()

        await write_conversations(client, model)
        await write_grant(client, model)
        await write_memory(claw, client, model)
        facts |= await write_device(gateway.url)
        facts["pairingCode"] = await write_pairings(client, telegram)
        await write_jobs(claw, client)
        node = await fleet.spawn("office", NODE_CONFIG, description="Has the printer")
        await client.ask("Print the invoice", sessionKey="printing", targetNodeId="office")
        facts["cutOffRequest"] = await leave_work_unfinished(client, model, telegram)
        await command(claw, "backup", "create", str(folder / "backup.zip"))
        facts |= {"answers": await record_answers(client), "writtenAt": time.time()}
        await node.stop()
        await gateway.kill()
        assert not model.violations

    def as_stored(member):
        if member.name.endswith(("/logs", "-shm")) or not (member.isfile() or member.isdir()):
            return None
        member.uname = member.gname = ""
        return member

    with tarfile.open(FIXTURE / "state.tar.xz", "w:xz") as archive:
        archive.add(claw.paths.state, "gateway", filter=as_stored)
        archive.add(office.paths.state, "node", filter=as_stored)
        archive.add(folder / "backup.zip", "backup.zip", filter=as_stored)
    facts |= {"stateDir": str(claw.paths.state), "gatewayUrl": gateway.url}
    (FIXTURE / "facts.json").write_text(json.dumps(facts, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    shutil.rmtree(FIXTURE, ignore_errors=True)
    copy_examples()
    asyncio.run(write_state(Path(sys.argv[1])))
