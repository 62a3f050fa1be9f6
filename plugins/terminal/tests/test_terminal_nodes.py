"""The terminal with a hub and its nodes."""

import asyncio
import json
import random
import re

import pytest

from openclaw import CONVERSATIONS, Caller, Inbound
from openclaw_testkit import Answer

HUB = {"plugins": {"deny": ["agent", "messaging", "scheduler", "dreaming"]}}


@pytest.fixture
def brain(model):
    """The config of a machine whose model answers with the machine's name."""

    def respond(request):
        if request.messages[-1].role != "tool" and "touch it" in request.last:
            return Answer(calls=[("exec", {"command": "touch made"})])
        return f"{request.model} here"

    def config(name):
        model.models.append(name)
        return model.config | {"agents": {"defaults": {"model": f"scripted/{name}"}}}

    model.respond = respond
    return config


@pytest.fixture
async def tower(claw, fleet, brain):
    await claw.start(brain("hub"))
    return await fleet.join("tower", brain("tower"), description="Renders \x1b[2J films")


@pytest.fixture
async def office(claw, fleet, brain):
    """Ann's, and shared with Bob, on a hub with no agent."""
    await claw.start(HUB)
    tokens = {user: await claw.account(user, org="acme") for user in ("ann", "bob")}
    config = brain("office") | {"tools": {"guestAllow": ["exec"]}}
    node = await fleet.join("office", config, jwt=tokens["ann"], scope="enterprise")
    return node, tokens


def sign_in(claw, token):
    del claw.env["OPENCLAW_GATEWAY_TOKEN"]
    claw.env["OPENCLAW_ACCOUNT_TOKEN"] = token


async def test_agent_says_where_a_message_went_and_sessions_where_each_is(claw, tower):
    here, chosen, routed, unknown, blank = await asyncio.gather(
        claw.run("agent", "-m", "hello"),
        claw.run("agent", "-m", "hello", "--session", "a", "--node", "Tower"),
        claw.run("agent", "-m", "render this", "--session", "b", "--json"),
        claw.run("agent", "-m", "hello", "--session", "c", "--node", "nobody"),
        claw.run("agent", "-m", "hello", "--node", ""),
    )

    assert (here.stdout, here.stderr) == ("hub here\n", "")
    assert chosen.stdout == "tower here\n" and chosen.stderr.startswith("On tower (manual: ")
    assert routed.json()["routing"]["tier"] == "bm25" and "matches: render" in routed.stderr
    assert (unknown.code, blank.code) == (1, 2) and "'nobody'" in unknown.stderr
    listed = (await claw.run("sessions")).stdout
    assert (listed.count("• local"), listed.count("→ sent to tower")) == (1, 2)
    assert (await tower.claw.run("sessions")).stdout.count("← received") == 2


async def test_a_pipe_changes_node(claw, tower):
    lines = "one\ntwo\n/node nobody\nlost\n/node gateway\nthree\n  \n/quit\nfour\n"

    result = await claw.run("chat", "--node", "tower", stdin=lines)

    assert result.stdout.splitlines() == ["tower here", "tower here", "hub here"]
    assert result.stderr.count("On tower") == result.stderr.count("On the gateway") == 1
    assert result.code == 1 and result.stderr.count("no node 'nobody'") == 2


async def test_a_chat_lists_nodes_moves_and_outlives_its_node(claw, chat, tower):
    terminal = await chat()
    terminal.type("/node\r")
    await terminal.shows(r"tower  Renders \u001b[2J films")
    terminal.type("/node tower\rhi\r")
    await terminal.settles_on("tower here")
    assert terminal.text.index("On tower (manual") < terminal.text.index("tower here")

    await tower.claw.aclose()
    terminal = await chat()
    await terminal.shows("The history cannot be read")
    terminal.type("anyone?\r")
    await terminal.shows("Error: this conversation is on tower")
    terminal.type("/node gateway\rand now?\r")
    await terminal.settles_on("hub here")


async def test_a_file_too_big_for_a_frame_is_uploaded(claw, tower, tmp_path):
    data = random.Random(1).randbytes(20_000_000)
    (tmp_path / "年报.bin").write_bytes(data)
    arguments = ("agent", "-m", "look", "--file", str(tmp_path / "年报.bin"))

    result = await claw.run(*arguments, "--node", "tower")

    assert result.stdout == "tower here\n", result.stderr
    assert [each.read_bytes() == data for each in tower.claw.paths.state.rglob("*年报.bin")] == [
        True
    ]
    assert "12 MiB at most" in (await tower.claw.run(*arguments)).stderr


async def test_a_nodes_own_terminal_talks_there_or_to_another(fleet, brain, tower):
    await fleet.join("laptop", brain("laptop"))

    result = await tower.claw.run("chat", stdin="one\n/node\n/node laptop\ntwo\n")

    assert (result.code, result.stdout) == (0, "tower here\nlaptop here\n"), result.stderr
    assert "goes to laptop" in result.stderr and "On laptop (manual" in result.stderr
    assert "→ sent to laptop" in (await tower.claw.run("sessions")).stdout


async def test_an_account_is_asked_by_its_own_node(claw, chat, office):
    node, tokens = office
    sign_in(claw, tokens["ann"])
    terminal = await chat()

    terminal.type("touch it\r")
    await terminal.shows("The agent on office asks")
    assert "On office (recent" in terminal.text
    assert "is waiting on office" in (await claw.run("approvals")).stdout
    (waiting,) = (await claw.run("approvals", "--json")).json()
    assert (await claw.run("approvals", "allow", waiting["id"])).code == 0

    await terminal.settles_on("office here")
    assert (node.claw.workspace / "made").exists()
    assert "office here" in (await claw.run("sessions", "history")).stdout
    for command in ("reset", "delete"):
        assert (result := await claw.run("sessions", command, "main")).code == 0, result.stderr


async def test_a_colleague_is_told_whom_it_waits_for(claw, chat, office):
    node, tokens = office
    at_node = await node.claw.connect()
    sign_in(claw, tokens["bob"])
    terminal = await chat()

    command = await claw.spawn("agent", "-m", "touch it")
    await command.stderr.readuntil(b"Waiting for the owner of office to approve exec.\n")
    await terminal.shows("Waiting for the owner of office")
    asked = await at_node.next_event("exec.approval.requested")
    assert "For: bob" in (await node.claw.run("approvals")).stdout
    await at_node.call("exec.approval.resolve", id=asked["id"], decision="deny")

    stdout, stderr = await command.communicate()
    assert "whose owner can read it: office (ann)" in " ".join(terminal.text.split())
    assert (stdout, stderr) == (b"office here\n", b"The owner of office denied it.\n")
    await terminal.settles_on("office here")
    assert "Allow" not in terminal.text


async def test_a_hub_with_no_node_says_so(claw):
    await claw.start(HUB)
    result = await claw.run("agent", "-m", "hello")
    assert result.code == 1 and "claw node" in result.stderr
    assert "no sessions" in (await claw.run("sessions")).stdout


async def test_a_channels_conversation_is_marked(claw, brain):
    host = await claw.start(brain("hub"))
    caller = Caller(user_id="telegram:1", source_channel="telegram", is_owner=True)
    await host.services[CONVERSATIONS].submit(Inbound(id="1", caller=caller, text="hi"))
    await claw.hooks.wait_for("agent_end")
    assert "# telegram" in (await claw.run("sessions")).stdout


async def test_a_reconnection_does_not_replay_another_places_history(claw, fleet, brain, chat):
    host = await claw.start(brain("hub"))
    await fleet.join("tower", brain("tower"))
    await claw.run("chat", stdin="long ago\n/node tower\nlately\n")
    terminal = await chat()
    terminal.type("/node gateway\rnow\r")
    await terminal.settles_on("hub here")

    await host.stop()
    await terminal.shows("Reconnecting")
    await claw.start(brain("hub2"))
    await terminal.until(lambda shown: "Reconnecting" not in shown)
    terminal.type("again\r")

    await terminal.settles_on("hub2 here")
    assert terminal.text.count("hub here") == 1


async def test_somebody_with_no_node_is_told_first_whose_it_will_be(claw, office):
    sign_in(claw, office[1]["bob"])
    warning, place = (await claw.run("agent", "-m", "hello")).stderr.splitlines()
    assert warning.endswith("can read it: office (ann).") and place.startswith("On office of ann")
    assert "no node of your own" not in (await claw.run("agent", "-m", "again")).stderr


@pytest.fixture
async def bobs_laptop(claw, fleet, brain, office):
    laptop = await fleet.join("laptop", brain("laptop"), jwt=office[1]["bob"])
    sign_in(claw, office[1]["bob"])
    return laptop


@pytest.mark.parametrize(
    ("answer", "place"), [("/there", "office"), ("/always", "office"), ("/mine", "laptop")]
)
async def test_a_chat_asks_before_a_colleagues_node(claw, chat, bobs_laptop, model, answer, place):
    terminal = await chat()
    terminal.type("I hate the office\r")
    await terminal.settles_on("To use mine (laptop): /mine")
    assert "office, whose owner, ann, could read it" in terminal.text and not model.requests

    terminal.type(f"{answer}\r")

    await terminal.settles_on(f"{place} here")
    assert "I hate the office" in model.requests[0].last
    assert ("you allowed it" in (await claw.run("nodes", "allowed")).stdout) == (
        answer == "/always"
    )


async def test_a_script_is_told_its_choices(claw, bobs_laptop):
    command = ("agent", "-m", "I hate the office")
    refused = await claw.run(*command, "--json")
    assert (
        refused.code == 1 and json.loads(refused.stdout)["details"]["code"] == "NODE_NEEDS_CONSENT"
    )
    there, mine = re.findall(r"--node \w+", refused.stderr)
    assert (await claw.run(*command, *mine.split())).stdout == "laptop here\n"
    assert (await claw.run(*command, *there.split())).stdout == "office here\n"
