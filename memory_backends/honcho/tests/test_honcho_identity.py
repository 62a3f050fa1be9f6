"""Which workspace an install's data is in, and that it stays within that install's reach."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pytest

from openclaw import CONVERSATIONS, Caller, Inbound
from openclaw_testkit import Answer
from openclaw_testkit.scratch import Scratch

OWNER = Caller(user_id="owner", source_channel="cli", is_owner=True)
RELEASE = Path(__file__).with_name("release_0_1")


async def say(host, model, text, *answers, key="main"):
    model.add(*answers or ["Noted."])
    talk, run_id = host.services[CONVERSATIONS], f"chat:{uuid4()}"
    await talk.submit(Inbound(id=run_id, caller=OWNER, text=text, session_key=key))
    assert (await talk.wait(OWNER, run_id)).status == "ok"
    await host.hooks.flush(10)


async def known(host, model):
    """All that a new conversation can learn from Honcho."""
    calls = [("honcho_search_messages", {"query": "hobby"}), ("honcho_context", {})]
    await say(host, model, "Go.", Answer(calls=calls), "NO_REPLY", key=uuid4().hex)
    return model.requests[-1].raw.decode()


def texts(honcho, *, in_shared):
    found = (m for m in honcho.messages if (m["workspace_id"] == "openclaw") == in_shared)
    return [each["content"] for each in found]


@pytest.fixture
async def other(tmp_path_factory):
    install = Scratch(tmp_path_factory.mktemp("other"))
    yield install
    await install.aclose()


@pytest.fixture
def upgraded(claw, honcho):
    """What release 0.1.0 left here and on the server, beside another install's conversation."""
    claw.paths.create()
    with closing(sqlite3.connect(claw.paths.data / "honcho.sqlite")) as database:
        database.executescript((RELEASE / "honcho.sql").read_text())
    server = json.loads((RELEASE / "server.json").read_text())
    honcho.workspaces.add("openclaw")
    honcho.sessions |= {("openclaw", each["id"]): each for each in server["sessions"]}
    honcho.messages += server["messages"]
    [bees] = [each for each in honcho.messages if each["content"] == "I keep bees."]
    honcho.sessions["openclaw", "chat-theirs"] = {**server["sessions"][0], "id": "chat-theirs"}
    honcho.messages.append(bees | {"session_id": "chat-theirs", "content": "I am in debt."})
    return bees


@pytest.mark.parametrize("options", [{}, {"workspaceId": "family"}])
async def test_two_installs_share_only_a_workspace_that_both_name(
    honcho, claw, other, model, clock, options
):
    mine = await claw.start(model.config, honcho.config(**options), clock=clock)
    theirs = await other.start(model.config, honcho.config(**options), clock=clock)
    await say(mine, model, "I keep bees.")
    await honcho.until(lambda: honcho.messages)
    assert ("bees" in await known(theirs, model)) == bool(options)
    assert "concluded: I keep bees." in await known(mine, model)


async def test_a_restored_backup_finds_what_the_original_stored(honcho, claw, other, model, clock):
    host = await claw.start(model.config, honcho.config(), clock=clock)
    await say(host, model, "I keep bees.")
    await honcho.until(lambda: honcho.messages)
    await host.stop()
    backup = str(claw.paths.home / "copy.zip")
    assert (await claw.run("backup", "create", backup)).code == 0
    assert (await other.run("backup", "restore", backup)).code == 0
    restored = await other.start(model.config, honcho.config(), clock=clock)
    assert "user: I keep bees." in await known(restored, model)


async def test_an_upgrade_takes_its_own_conversations_along(honcho, claw, model, clock, upgraded):
    host = await claw.start(model.config, honcho.config(), clock=clock)
    await honcho.until(lambda: len(texts(honcho, in_shared=False)) == 4)
    [copy] = [m for m in honcho.messages if m["content"] == "I keep bees." and m is not upgraded]
    same = ("peer_id", "session_id", "created_at", "metadata")
    assert [copy[name] for name in same] == [upgraded[name] for name in same]
    found = await known(host, model)
    assert "user: I fly to Oslo." in found and "concluded: I keep bees." in found
    assert "debt" not in found
    # The notes are uploaded anew. A backup from before the upgrade needs the conversations.
    await honcho.until(lambda: "- The car is red." not in str(texts(honcho, in_shared=True)))
    assert "I keep bees." in texts(honcho, in_shared=True)


async def test_a_copy_that_was_cut_short_goes_on_and_repeats_nothing(
    honcho, claw, model, clock, upgraded
):
    honcho.messages += [upgraded | {"content": f"Hive {number}."} for number in range(230)]
    honcho.faults = {f"{upgraded['session_id']}/messages": "lose"}
    host = await claw.start(model.config, honcho.config(), clock=clock)
    await clock.until_timer(5)
    await host.stop()
    honcho.faults = {}
    await claw.start()
    await honcho.until(lambda: {"Hive 229.", "I fly to Oslo."} <= {*texts(honcho, in_shared=False)})
    hives = [each for each in texts(honcho, in_shared=False) if "Hive" in each]
    assert hives == [f"Hive {number}." for number in range(230)]


async def test_an_old_conversation_is_deleted_in_both_workspaces(honcho, claw, model, upgraded):
    host = await claw.start(model.config, honcho.config())
    await say(host, model, "It is off.", key="trip")
    await honcho.until(lambda: "It is off." in texts(honcho, in_shared=False))
    await host.services[CONVERSATIONS].delete(OWNER, "trip", transcript=True)
    await honcho.until(lambda: "Oslo" not in str(honcho.said()))
    assert {"I keep bees.", "I am in debt."} <= {*texts(honcho, in_shared=True)}


async def test_naming_the_old_workspace_moves_nothing(honcho, claw, model, clock, upgraded):
    host = await claw.start(model.config, honcho.config(workspaceId="openclaw"), clock=clock)
    assert "user: I keep bees." in await known(host, model)
    await honcho.until(lambda: "Go." in texts(honcho, in_shared=True))
    assert honcho.workspaces == {"openclaw"}
