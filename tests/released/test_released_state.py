"""State that release 0.1.0 wrote is read whole, and its unfinished work is finished."""

import asyncio
import json
import re
import shutil
import tarfile
from contextlib import aclosing
from pathlib import Path

import pytest

from openclaw import RpcError
from openclaw_gateway.api import ClientOptions, DeviceIdentity, GatewayClient
from openclaw_testkit import Answer, FakeClock, eventually
from openclaw_testkit.telegram import FakeTelegram

FIXTURE = Path(__file__).with_name("0.1.0")
FACTS = json.loads((FIXTURE / "facts.json").read_text("utf-8"))
OWNER, GUEST, STRANGER = 11, 22, 33
MINUTE, DAY = 60, 86_400


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(FIXTURE / "state.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        archive.extractall(folder)
    return folder


@pytest.fixture
async def telegram(claw):
    async with FakeTelegram() as fake, aclosing(claw):
        for chat in (OWNER, GUEST, STRANGER):
            fake.open_chat(chat)
        yield fake


@pytest.fixture
def state(claw, written, model, telegram):
    """The gateway's state directory, as a kill left it."""
    shutil.copytree(written / "gateway", claw.paths.state)
    del claw.env["OPENCLAW_GATEWAY_TOKEN"]
    claw.env |= {"MODEL_URL": model.url, "TELEGRAM_URL": telegram.url}
    model.respond = lambda request: f"Heard: {request.last}"
    move_profile(claw, model)
    return claw.paths.state


def move_profile(claw, model):
    """A stored key is tied to its server, whose port differs in each test."""
    file = claw.paths.state / "agents/main/agent/claw-credentials.json"
    file.write_text(file.read_text().replace(FACTS["modelUrl"], model.url))


async def start(claw, after=0):
    """Start the gateway this many seconds after the kill, and return the owner's client."""
    await claw.start(clock=FakeClock(FACTS["writtenAt"] + after))
    return await claw.connect()


async def start_idle(claw, after=5 * MINUTE):
    """As `start`, and wait for the messages that were left in the inbox."""
    client = await start(claw, after)
    for run in ("cut-off", "queued"):
        assert (await client.call("agent.wait", runId=run))["status"] == "ok"
    return client


def known_part(now, then):
    """Return `now` without the fields that have been added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {k: known_part(v, then[k]) for k, v in now.items() if k in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known_part, now, then))
    return now


async def check_answers(claw, model, written, fleet):
    """Compare every answer of the release's with today's, while the pending run is held."""
    model.add(Answer(hold=(hold := asyncio.Event())))
    client = await start(claw)
    await model.wait_for(1)
    await rejoin(fleet, written, model)
    text = json.dumps(FACTS["answers"]).replace(FACTS["stateDir"], claw.paths.state.as_posix())
    for method, params, then in json.loads(text):
        if method == "sessions.list":
            del then["ts"]  # The time of the answer.
        if method == "chat.history" and then.get("inFlight"):
            del then["messages"][-1]["__openclaw"]  # A backup has it in the inbox, unnumbered.
        assert known_part(await client.call(method, **params), then) == then, (method, params)
    hold.set()


async def rejoin(fleet, written, model):
    """Start the old node with its own token alone."""
    office = fleet.machine("office")
    shutil.copytree(written / "node", office.paths.state, dirs_exist_ok=True)
    del office.env["OPENCLAW_GATEWAY_TOKEN"]
    office.env["MODEL_URL"] = model.url
    keys = office.paths.data / "node.json"  # Its token is kept under the gateway's address.
    keys.write_text(keys.read_text().replace(FACTS["gatewayUrl"], await fleet.gateway_url()))
    return await fleet.join("office", clock=FakeClock(FACTS["writtenAt"]))


async def test_it_gives_the_answers_that_the_release_gave(claw, state, model, written, fleet):
    await check_answers(claw, model, written, fleet)


async def test_so_does_the_restored_backup(claw, state, model, written, fleet):
    shutil.rmtree(state)
    restored = await claw.run("backup", "restore", str(written / "backup.zip"))
    assert restored.code == 0, restored.stderr
    move_profile(claw, model)

    await check_answers(claw, model, written, fleet)


async def test_the_inbox_is_answered_and_the_outbox_sent(claw, state, model, telegram):
    client = await start_idle(claw)

    cut_off, queued = model.requests
    # The release did not tell the model where a picture's file is.
    sent = re.sub(r"\\n\[The picture's file is saved at [^]]+]", "", cut_off.raw.decode())
    assert json.loads(sent)["messages"] == FACTS["cutOffRequest"]
    assert cut_off.headers["Authorization"] == "Bearer test-only-stored-key"
    assert "This message waits" in queued.last
    await telegram.until_text("This reply waits")
    (failed,) = (await client.call("channels.undelivered"))["messages"]
    await client.call("channels.retry", id=failed["id"])
    await telegram.until_text("This reply fails")
    assert [each.chat for each in telegram.sent] == [OWNER, OWNER]


async def test_conversations_go_on_and_a_grant_holds(claw, state, model):
    client = await start_idle(claw)

    async def next_request(**params):
        await client.ask("And now?", **params)
        return model.requests[-1].model, model.requests[-1].raw.decode()

    _, sent = await next_request(sessionKey="fresh")
    assert "After the reset" in sent and "Before the reset" not in sent
    name, sent = await next_request(sessionKey="long")
    assert name == "other" and "They counted to three." in sent and "first of three" not in sent
    name, sent = await next_request(agentId="work")
    assert name == "other" and "For the second agent" in sent
    model.add(Answer(calls=[("exec", {"command": "echo granted", "workdir": "/"})]))
    assert "Heard: granted" in await client.ask("Run it again")


async def test_chat_senders_keep_their_rights(claw, state, model, telegram):
    client = await start_idle(claw)

    async def next_request(sender, number):
        telegram.say(sender, f"Message {number}", message_id=number)
        assert (await telegram.until_text(f"Message {number}")).chat == sender
        return model.requests[-1]

    telegram.say(OWNER, "Delivered twice", message_id=1000)  # The id of their first message.
    owners, guests = await next_request(OWNER, 1), await next_request(GUEST, 2)
    await client.call("channels.pairing.approve", code=FACTS["pairingCode"])
    strangers = await next_request(STRANGER, 3)

    assert "I am the owner" in owners.messages[0].text and "exec" in owners.tools
    assert b"Delivered twice" not in owners.raw
    assert "I am a guest" in guests.messages[0].text and "exec" not in guests.tools
    assert len(strangers.messages) == 1


async def test_tokens_admit_whom_they_did(claw, state):
    url = (await start(claw)).gateway.options.url
    phone = DeviceIdentity(bytes.fromhex(FACTS["deviceSeed"]))

    async def sign_in(identity, **credentials):
        options = ClientOptions(
            url=url, identity=identity, scopes=("operator.read",), **credentials
        )
        async with GatewayClient(options) as client:
            return client.hello.auth

    device = await sign_in(phone, device_token=FACTS["deviceToken"])
    bob = await sign_in(DeviceIdentity(b"b" * 32), jwt=FACTS["liveToken"])

    assert list(device.scopes) == ["operator.read"]
    assert (bob.user_id, bob.org_id) == ("bob", "acme")
    with pytest.raises(RpcError, match="revoked"):
        await sign_in(DeviceIdentity(b"a" * 32), jwt=FACTS["revokedToken"])


async def test_the_node_rejoins_and_keeps_its_conversation(claw, state, model, written, fleet):
    client = await start_idle(claw)
    office = await rejoin(fleet, written, model)

    assert "And a copy" in await client.ask("And a copy", sessionKey="printing")

    assert "Print the invoice" in model.requests[-1].messages[0].text
    await office.claw.hooks.wait_for("agent_end")


async def test_a_day_later_jobs_run_and_dreaming_promotes(claw, state, telegram):
    client = await start_idle(claw, after=DAY + MINUTE)
    memory = claw.workspace / "MEMORY.md"

    for words in ("Take the bread out", "Water the plants"):
        assert (await telegram.until_text(words)).chat == OWNER

    async def all_are_recorded():
        runs = (await client.call("cron.runs"))["entries"]
        return [run["status"] for run in runs] == ["ok"] * 3

    await eventually(all_are_recorded)
    jobs = (await client.call("cron.list", includeDisabled=True))["jobs"]
    assert {job["name"]: job["enabled"] for job in jobs} == {"water": True, "leap": False}
    await eventually(lambda: "dentist" in memory.read_text())
    # The fact about the bicycle was promoted, and the owner deleted it.
    assert memory.read_text().count("boiler") == 1 and "bicycle" not in memory.read_text()


async def test_doctor_finds_nothing_wrong_after_the_first_start(claw, state):
    await start_idle(claw)  # It closes the folders that the release left open to other users.
    await claw.aclose()

    findings = (await claw.run("doctor", "--json")).json()["findings"]

    assert findings and not [each for each in findings if each["level"] != "ok"]
