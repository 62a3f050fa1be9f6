import re

import pytest

from openclaw_testkit import eventually
from openclaw_testkit.model import Answer


async def start(claw, model, discord, *more, **keys):
    section = {**discord.config, "allowFrom": [discord.owner], "groupPolicy": "open", **keys}
    host = await claw.start(model.config, {"channels": {"discord": section}}, *more)
    await eventually(lambda: discord.write)
    return host


def texts(discord):
    return [post.text for post in discord.posts()]


async def test_a_missing_intent_stops_that_account_alone(claw, model, discord, other_discord):
    other_discord.may_read_content = False
    await start(claw, model, discord, accounts={"second": other_discord.config})
    client = await claw.connect()

    async def failures():
        accounts = (await client.call("channels.status"))["channelAccounts"]["discord"]
        return [each for each in accounts if each["state"] == "failed"]

    [failed] = await eventually(failures)
    assert failed["accountId"] == "second" and "Message Content intent" in failed["detail"]
    await discord.say("still there?")
    await eventually(discord.posts)
    assert other_discord.opened == ["identify"]


async def test_two_bots_keep_to_their_own_addresses(claw, model, discord, other_discord):
    model.respond = lambda request: "re " + re.findall(r"to bot \d", request.last)[-1]
    await start(claw, model, discord, accounts={"second": other_discord.config})
    await eventually(lambda: other_discord.write)
    for number, fake in enumerate((discord, other_discord)):
        await fake.say(f"to bot {number}")
        await eventually(fake.posts)
    assert (texts(discord), texts(other_discord)) == (["re to bot 0"], ["re to bot 1"])


async def test_a_role_and_a_threads_channel_choose_the_agent(claw, model, discord):
    by_role = {"channel": "discord", "guildId": discord.guild, "roles": [discord.staff]}
    by_room = {"channel": "discord", "peer": {"kind": "channel", "id": discord.group}}
    agents = {"agents": {"list": [{"id": "main", "default": True}, {"id": "bound"}]}}
    host = await start(claw, model, discord, agents)
    client = await claw.connect()

    async def agents_after(match, author, chat):
        claw.configure({"bindings": [{"agentId": "bound", "match": match}]})
        await host.refresh_config()
        count = len(discord.posts())
        await discord.say(f"<@{discord.bot}> hi", author, chat)
        assert (await eventually(lambda: discord.posts()[count:]))[0].chat == chat
        keys = [each["key"] for each in (await client.call("sessions.list"))["sessions"]]
        return {key.split(":")[1] for key in keys if key.endswith(chat)}

    assert await agents_after(by_role, discord.stranger, discord.group) == {"main"}
    assert await agents_after(by_role, discord.owner, discord.group) == {"main", "bound"}
    assert await agents_after(by_room, discord.stranger, discord.thread) == {"bound"}


async def test_an_owners_press_approves_a_command(claw, model, discord):
    model.add(Answer(calls=[("exec", {"command": "echo pressed$((6*7))"})]), "ran")
    await start(claw, model, discord)
    await discord.say("run it")
    [asking] = await eventually(lambda: [each for each in discord.sent() if each["components"]])
    await discord.press(asking["id"], 0)
    await eventually(lambda: "ran" in texts(discord))
    assert b"pressed42" in model.requests[1].raw


@pytest.mark.heavy("kill")
async def test_a_newcomer_pairs_and_is_answered_across_a_kill(claw, model, discord):
    claw.configure(model.config, {"channels": {"discord": {"apiRoot": discord.url("/api")}}})
    model.respond = lambda request: "re " + re.findall(r"errand\d", request.last)[-1]
    added = await claw.run("channels", "add", "discord", stdin=discord.secrets[0] + "\n")
    assert added.code == 0 and "Message Content Intent" in added.stdout, added.stderr
    await discord.drop()
    daemon = await claw.up()
    await eventually(lambda: discord.write)
    await discord.say("hello")
    [offer] = await eventually(discord.posts)
    approved = await claw.run(*offer.code.split()[1:], "--owner")
    assert approved.code == 0, approved.stderr
    await discord.say("errand1")
    await eventually(lambda: "re errand1" in texts(discord))
    await daemon.kill()
    await discord.say("errand2")
    await claw.up()
    await eventually(lambda: "re errand2" in texts(discord))
    assert [text for text in texts(discord) if "errand" in text] == ["re errand1", "re errand2"]


async def test_a_proxy_that_cannot_work_is_named_and_not_repeated(claw):
    result = await claw.run(
        "config", "set", "channels.discord.proxy", "socks5://u:secret@127.0.0.1"
    )
    assert result.code and "proxy: expected" in result.stderr and "secret" not in result.stderr
