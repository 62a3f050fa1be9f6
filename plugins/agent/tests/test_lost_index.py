"""With `agent.sqlite` gone, the conversations come back from their transcripts."""

import pytest

from openclaw import CONVERSATIONS, Caller, ClawError, Inbound, RpcError, SessionQuery

OWNER = Caller(user_id="owner", source_channel="gateway", is_owner=True)
ANN = {"userId": "chat:1", "sourceChannel": "chat"}
BO = {"userId": "chat:2", "sourceChannel": "chat"}
AFAR = {"userId": "cy", "sourceChannel": "gateway", "isRemoteSession": True, "hops": 1}


def lose_index(claw):
    for file in claw.paths.data.glob("agent.sqlite*"):
        file.unlink()


async def listed(host, caller=OWNER):
    found, _ = await host.services[CONVERSATIONS].sessions(caller, SessionQuery())
    times = {"updated_at"}
    return {each.key.split(":", 2)[2]: each.model_dump(exclude=times) for each in found}


@pytest.fixture
def restart(start, claw):
    async def restart(*config):
        await start.host.stop()
        lose_index(claw)
        return await start(*config)

    return restart


async def test_every_session_is_as_it_was_and_stays_its_callers(start, restart, model, said):
    client = await start()
    await client.ask("tea")
    await client.ask("/model scripted/other")
    await client.call("sessions.patch", key="ann", label="Before her first message")
    for key, caller in {"ann": ANN, "group": {**ANN, "inGroup": True}, "far": AFAR}.items():
        await client.call("test.say", text=f"in {key}", key=key, caller=caller)
    before = await listed(start.host)

    client = await restart()

    assert await listed(start.host) == before and len(before) == 4
    assert list(await listed(start.host, Caller(**ANN))) == ["ann"]
    await client.ask("milk")
    assert (model.requests[-1].model, said(model.requests[-1])) == ("other", ["tea", "milk"])
    await client.call("test.say", text="again", key="ann", caller=ANN)
    assert said(model.requests[-1]) == ["in ann", "again"]
    for key in ("main", "ann", "group", "far"):
        with pytest.raises(RpcError, match="not yours"):
            await client.call("test.say", text="mine?", key=key, caller=BO)


async def test_resets_and_deletions_hold(start, restart, model, claw, said):
    client = await start()
    for key in ("reset", "resumed", "gone", "anew"):
        await client.ask("first", sessionKey=key)
        await client.ask("/new", sessionKey=key)
    await client.ask("second", sessionKey="resumed")
    for key in ("gone", "anew"):
        await client.call("sessions.delete", key=key, deleteTranscript=False)
    await client.ask("second", sessionKey="anew")

    client = await restart()

    assert set(await listed(start.host)) == {"reset", "resumed", "anew"}
    for key, earlier in {"reset": [], "resumed": ["second"], "anew": ["second"]}.items():
        await client.ask("now", sessionKey=key)
        assert said(model.requests[-1]) == [*earlier, "now"]
        await client.call("sessions.delete", key=key)
    left = claw.paths.state.glob("agents/main/sessions/*.jsonl")
    assert sum("first" in each.read_text() for each in left) == 2  # Those that were to be kept.


async def test_what_is_no_transcript_of_ours_is_passed_over(start, restart, claw):
    client = await start()
    await client.ask("tea")
    [ours] = claw.paths.state.glob("agents/main/sessions/*.jsonl")
    ours.with_stem("upstream").write_text('{"type":"session","version":3,"id":"upstream"}\n')
    ours.with_stem("empty").touch()
    ours.with_stem("a-copy").write_bytes(ours.read_bytes())
    ours.with_stem("folder").mkdir()
    ours.write_bytes(ours.read_bytes() + b'{"type":"mess')

    await restart()

    assert [each["sessionId"] for each in (await listed(start.host)).values()] == [ours.stem]


async def test_the_first_releases_transcripts_come_back(
    start, model, claw, channel, said, released_state
):
    config = released_state, {"channels": {"fake": {"dmPolicy": "open", "allowFrom": ["*"]}}}
    await start(*config)
    before = await listed(start.host)
    await start.host.stop()
    lose_index(claw)

    client = await start(*config)

    after = await listed(start.host)
    for field in ("sessionId", "isGuest", "kind", "title", "usage"):
        assert {k: v[field] for k, v in after.items()} == {k: v[field] for k, v in before.items()}
    await client.ask("now", sessionKey="notes")
    assert len(said(model.requests[-1])) == 2 and b"after the reset" in model.requests[-1].raw
    # They do not say which guest. Only a key that a channel or the hub gives out can tell.
    eve, conversations = (
        Caller(user_id="fake:eve", source_channel="fake"),
        start.host.services[CONVERSATIONS],
    )
    for key in before:
        with pytest.raises(ClawError, match="not yours"):
            await conversations.history(eve, key, 10)
        with pytest.raises(ClawError, match="not yours"):
            await conversations.submit(
                Inbound(id=key, caller=eve, text="hi", session_key=key, from_system=True)
            )
    await channel.ask("hi")  # The fake begins its ids anew, and the first is in that transcript.
    await channel.ask("again", "bob")
    assert b"I am Bob" in model.requests[-1].raw
    await client.call("test.say", text="again", key="remote:0123456789abcdef", caller=AFAR)
    assert said(model.requests[-1]) == ["from afar", "again"]
    assert (await listed(start.host))["remote:0123456789abcdef"]["userId"] == "cy"


async def test_the_doctor_sets_a_damaged_index_aside_and_rebuilds_it(start, model, claw, said):
    await (await start()).ask("tea")
    await start.host.stop()
    (claw.paths.data / "agent.sqlite").write_bytes(b"not a database" * 500)

    fixed = await claw.run("doctor", "--fix")

    assert "Conversations found: 1" in " ".join(fixed.stdout.split()), fixed.stdout
    await (await start()).ask("milk")
    assert said(model.requests[-1]) == ["tea", "milk"]


async def test_the_doctor_names_each_transcript_that_cannot_be_read(start, claw):
    client = await start()
    for key in ("sound", "newer", "folder", "headless"):
        await client.ask("tea", sessionKey=key)
    folder = claw.paths.state / "agents/main/sessions"
    files = {k: folder / f"{v['sessionId']}.jsonl" for k, v in (await listed(start.host)).items()}
    await start.host.stop()
    files["newer"].write_text(files["newer"].read_text().replace('"version":1', '"version":99', 1))
    files["folder"].unlink()
    files["folder"].mkdir()  # Root may read a file of any mode.
    files["headless"].write_bytes(damaged := b"\0" * 20 + files["headless"].read_bytes()[20:])
    (folder / "upstream.jsonl").write_text('{"type":"session","version":3,"id":"upstream"}\n')

    found = await claw.run("doctor")

    assert found.code == 1 and "Errors: 3." in found.stdout
    assert f"{files['newer']} was written by a newer release" in found.stdout
    assert f"{files['folder']} cannot be read" in found.stdout
    assert f"{files['headless']} is damaged" in found.stdout
    assert "Errors: 2." in (await claw.run("doctor", "--fix")).stdout
    assert files["headless"].read_bytes().endswith(damaged)
    lose_index(claw)
    await start()
    assert set(await listed(start.host)) == {"sound", "headless"}
