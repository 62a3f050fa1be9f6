"""From JSON5 to a config that loads."""

import pytest

MAIN = """\ufeff// My gateway\r
{\r
  agents: { $include: ['./a.json5', 'parts/b.json5'], defaults: { maxConcurrent: 0x10 } },\r
  messages: { queue: { mode: 'interrupt', cap: 0, byChannel: { slack: "steer-backlog", }, } },\r
  gateway: { port: 19000, tailscale: { mode: 'off' } }, /* no more */ browser: { enabled: true },\r
  channels: { signal: { account: '+1' }, telegram: { streaming: { mode: 'progress' } } },\r
}"""


async def test_includes_are_merged_and_what_does_not_fit_is_mapped_or_listed(claw, old):
    claw.env |= {"TELEGRAM_BOT_TOKEN": "1:a-token", "OPENAI_API_KEY": "sk-a-key"}
    old.write("openclaw.json", MAIN)
    old.write("a.json5", "{list: [{id: 'Main', name: 'Zoë 猫 \\ud83d\\ude00'}]}")
    old.write("parts/b.json5", "{list: [{$include: '../c.json5'}], defaults: {maxConcurrent: 2}}")
    old.write("c.json5", "{id: 'work', name: '${lower} $${UPPER}', humanDelay: {mode: 'on'}}")

    report = await old.move_in()

    validated = await claw.run("config", "validate")
    assert validated.code == 0 and "no enabled plugin" not in validated.stdout + validated.stderr
    assert old.ours("agents.list[1].name") == "${lower} ${UPPER}"
    agents = old.ours("agents")
    assert agents["list"][0] == {"id": "main", "name": "Zoë 猫 😀"}
    assert agents["defaults"]["maxConcurrent"] == 16
    assert old.ours("messages.queue") == {"mode": "steer", "byChannel": {"slack": "steer"}}
    assert old.ours("channels") == {"telegram": {"streaming": "partial", "botToken": "1:a-token"}}
    assert report["change"]["messages.queue.mode"] == "interrupt becomes steer, the nearest mode"
    assert set(report["leave"]) == {
        *("browser", "gateway.tailscale", "channels.signal", "agents.list[1].humanDelay"),
        "messages.queue.cap",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{\n  token: sk-unquoted-secret }", "openclaw.json:2: this is not valid JSON5"),
        ("{ a: “b” }", "straight quotes"),
        ("{ a: 'é' }".encode("latin-1"), "not UTF-8"),
        ("```\n{}\n```", "remove the ``` lines"),
        ("[]", "a config is an object"),
        ("{ $include: 'openclaw.json' }", "in a circle"),
        ("{ $include: '../outside.json5' }", "outside the config's folder"),
        ("{ $include: 'absent.json5' }", "absent.json5: cannot be read"),
        ("[" * 5000, "nested too deeply"),
        (" " * 2**21 + "{}", "larger than 2 MiB"),
        ("{ agents: { defaults: [] } }", "agents.defaults"),
        ("{ tools: { deny: ['${UNSET}'] } }", "tools.deny[0]: the environment variable UNSET"),
        ("{ tools: { exec: { security: 'none' } } }", "might allow more"),
        ("{ bindings: [{agentId: 'main', match: {channel: 'slack', b: 1}}] }", "no such condition"),
        ("{ tools: { deny: 'exec', subagents: { tools: { deny: ['a'] } } } }", "tools.deny"),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_a_config_that_cannot_be_trusted_imports_nothing(claw, old, text, cause):
    old.write("openclaw.json", text)
    before = old.hashes()

    result = await claw.run("import", "--yes")

    assert result.code == 1 and cause in result.stderr, result
    assert "sk-unquoted" not in result.stderr and "Traceback" not in result.stderr
    assert old.hashes() == before


async def test_secrets_are_found_where_upstream_finds_them_and_never_printed(claw, old):
    def reference(source, id):
        return {"source": source, "provider": "mine", "id": id}

    claw.env["FROM_SHELL"] = "sk-shell-secret"
    old.config = {
        "env": {"vars": {"INLINE": "sk-inline-secret", "OPENAI_API_KEY": "sk-openai-secret"}},
        "secrets": {"providers": {"mine": {"source": "file", "path": "~/.openclaw/vault.json"}}},
        "gateway": {"auth": {"token": reference("exec", "gateway")}},
        "channels": {
            "telegram": {"tokenFile": "~/.openclaw/bot.txt"},
            "discord": {"token": reference("file", "/a~1b/token")},
            "slack": {"botToken": reference("env", "FROM_SHELL"), "appToken": "${INLINE}"},
        },
    }
    old.save()
    old.write("vault.json", {"a/b": {"token": "sk-${FILE}-secret"}})
    old.write("bot.txt", "1:sk-bot-secret\r\n")

    report = await old.move_in()

    assert old.ours("channels.telegram.botToken") == "1:sk-bot-secret"
    assert old.ours("channels.discord.token") == "sk-${FILE}-secret"
    assert old.ours("channels.slack.appToken") == "sk-inline-secret"
    assert old.ours("models.providers.openai.apiKey") == "sk-openai-secret"
    assert "${FROM_SHELL}" in claw.paths.config.read_text()
    assert "none is run" in report["leave"]["gateway.auth.token"]
    assert "sk-" not in old.printed and not claw.paths.config.stat().st_mode & 0o077


@pytest.mark.parametrize("lack", ["variable", "plugin"])
async def test_a_channel_that_cannot_come_yet_comes_with_the_next_import(claw, old, lack):
    old.config = {"channels": {"telegram": {"botToken": "${BOT}"}}}
    old.senders = ["2"]
    old.talk("agent:main:telegram:direct:2", "hi", "hello")
    old.save()
    if lack == "plugin":
        channels = [f"channel-{name}" for name in ("telegram", "slack", "discord", "whatsapp")]
        claw.configure({"plugins": {"deny": channels}})

    first = await old.move_in()
    claw.env["BOT"] = "1:secret"
    await claw.run("config", "set", "plugins.deny", "null")
    second = await old.move_in()

    assert "import again" in first["leave"]["channels.telegram"]
    assert set(second["add"]) == {"channels", "telegram:2", "agent:main:telegram:direct:2"}


async def test_the_newer_roster_keeps_its_default_and_its_workspaces(old):
    defaults = {"systemAgent": {"agentId": "home"}}
    old.config = {"agents": {"defaults": defaults, "entries": {"work": {}, "home": {}}}}
    old.save("sqlite")
    old.write("workspace-home/MEMORY.md", "mine")

    await old.move_in()

    home = {"id": "home", "default": True, "workspace": "workspace-home"}
    assert old.ours("agents.list") == [{"id": "work"}, home]
    assert old.ours("session") == {"dmScope": "main", "reset": {"mode": "off"}}


async def test_what_was_switched_off_or_exempted_stays_so(claw, old):
    claw.env["OPENAI_API_KEY"] = "sk-a-key"
    web = {"fetch": {"ssrfPolicy": {"allowRfc2544BenchmarkRange": True}}}
    tools = {"web": web | {"search": {"enabled": False}}, "media": {"audio": {"enabled": False}}}
    server = {"command": "notes", "toolFilter": {"exclude": ["delete"]}}
    old.config = {
        "agents": {"defaults": {"heartbeat": {"every": "0m"}}},
        "cron": {"enabled": False},
        "tools": tools,
        "mcp": {"servers": {"notes": server}},
        "gateway": {"controlUi": {"enabled": False}, "nodes": {"commands": {"deny": ["sms.send"]}}},
    }
    old.save()

    assert not (await old.move_in())["leave"]

    ours = old.ours("")
    assert ours["agents"]["defaults"]["heartbeat"] == {"every": "0m", "target": "none"}
    assert (ours["tools"], ours["cron"]) == (tools, {"enabled": False})
    assert ours["mcp"]["servers"]["notes"] == server
    assert ours["gateway"] == {"nodes": {"denyCommands": ["sms.send"]}}
    assert ours["plugins"] == {"entries": {"webchat": {"enabled": False}}}
