"""Each of upstream's restrictions is enforced here, or what it restricts stays off."""

import pytest

from openclaw import RpcError

NO_MESSAGE = ("tools.deny", ["message"])
NO_SESSIONS = ("tools.deny", ["sessions_list", "sessions_history", "sessions_send"])
SILENT = ("agents.defaults.heartbeat.target", "none")
REACHING = {"agents": {"defaults": {"subagents": {"allowAgents": ["*"]}}}}


def telegram(**settings):
    return {"channels": {"telegram": {"botToken": "1:a", "allowFrom": [1], **settings}}}


def discord(**settings):
    return {"channels": {"discord": {"token": "a", **settings}}}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (telegram(actions={"sendMessage": False}), NO_MESSAGE),
        (discord(accounts={"b": {"actions": {"messages": False}}}), NO_MESSAGE),
        (telegram(actions={"sticker": False}), ("tools.deny", None)),
        ({"tools": {"message": {"actions": {"allow": ["react"]}}}}, NO_MESSAGE),
        ({"tools": {"message": {"crossContext": {"allowWithinProvider": False}}}}, NO_MESSAGE),
        (REACHING | {"tools": {"agentToAgent": {"enabled": False}}}, NO_SESSIONS),
        (REACHING | {"tools": {"sessions": {"visibility": "agent"}}}, NO_SESSIONS),
        (telegram(execApprovals={"approvers": [2]}), ("tools.deny", ["exec"])),
        (telegram(execApprovals={"approvers": [1]}), ("tools.deny", None)),
        (telegram(contextVisibility="allowlist"), ("channels.telegram.groupPolicy", "disabled")),
        (telegram(contextVisibility="allowlist_quote"), ("channels.telegram.historyLimit", 0)),
        (
            telegram() | {"messages": {"groupChat": {"historyLimit": 0}}},
            ("channels.telegram.historyLimit", 0),
        ),
        (
            telegram(groups={"-1": {"topics": {"2": {"agentId": "kids"}}}}),
            ('channels.telegram.groups["-1"].topics["2"].enabled', False),
        ),
        (
            discord(groupPolicy="open", dm={"groupEnabled": False}),
            ("channels.discord.groupPolicy", "allowlist"),
        ),
        (telegram(heartbeatVisibility={"showAlerts": False}), SILENT),
        ({"agents": {"defaults": {"heartbeat": {"directPolicy": "block"}}}}, SILENT),
        (
            {"tools": {"media": {"audio": {"scope": {"default": "deny"}}}}},
            ("tools.media.audio.enabled", False),
        ),
        (
            {"tools": {"media": {"models": [{"type": "cli", "command": "whisper"}]}}},
            ("tools.media.audio.enabled", False),
        ),
        ({"plugins": {"enabled": False}}, ("plugins.entries.memory-core.enabled", False)),
        ({"plugins": {"allow": ["telegram"]}}, ("plugins.entries.canvas.enabled", False)),
        (
            {"agents": {"defaults": {"models": {"google/a": {}, "openai/*": {}}}}},
            ("agents.defaults.modelPolicy.allow", ["gemini/a", "openai/*"]),
        ),
    ],
)
async def test_a_restriction_has_a_stand_in(old, config, expected):
    old.config = config
    old.save("sqlite")
    await old.move_in()
    key, value = expected
    assert old.ours(key) == value


async def test_nothing_goes_around_upstreams_proxy(old, claw):
    old.config = telegram() | {"proxy": {"enabled": True, "proxyUrl": "http://127.0.0.1:3128"}}
    old.save()
    refused = await claw.run("import", "--yes")
    assert refused.code == 1 and "HTTPS_PROXY" in refused.stderr

    claw.env["HTTPS_PROXY"] = "http://127.0.0.1:3128"
    await old.move_in()

    assert old.ours("channels.telegram.proxy") == "http://127.0.0.1:3128"
    assert old.ours("tools.deny") == ["group:web"]


async def test_a_model_policy_holds_however_a_model_is_chosen(old, claw, model):
    model.models.append("dear")
    old.config = model.config
    old.config["agents"]["defaults"] |= {
        "models": {"scripted/other": {"alias": "cheap"}},
        "modelPolicy": {"allow": ["cheap"]},
    }
    old.save()
    await old.move_in()
    await claw.start()
    owner = await claw.connect()

    for choose in (
        lambda: owner.call("sessions.patch", key="main", model="scripted/dear"),
        lambda: owner.ask("hi", model="scripted/dear"),
    ):
        with pytest.raises(RpcError, match="modelPolicy"):
            await choose()
    for command in ("/model", "/new"):
        run = await owner.send(f"{command} scripted/dear")
        assert "modelPolicy" in str(await owner.final(run))
    assert not model.requests
    assert "scripted/other" in await owner.ask("/model cheap")


async def test_commands_that_were_off_in_chats_stay_off(old, claw, model, channel):
    old.config = {"commands": {"text": False}}
    old.save()
    await old.move_in()
    await claw.start(model.config, {"commands": old.ours("commands")})

    assert await channel.ask("/model") == "ok"
    assert "The model is" in await (await claw.connect()).ask("/model")
