"""What upstream assumes without a word in its config, and names that mean nothing here."""

import os

import pytest

TELEGRAM = {"channels": {"telegram": {"allowFrom": [1]}}}
MODEL = "that of agent main"


def using(model, **more):
    return {"agents": {"defaults": {"model": model, **more}}}


async def troubles(old):
    old.root.chmod(0o700)  # As upstream makes it.
    findings = (await old.json("doctor"))["findings"]
    return [each["message"] for each in findings if each["level"] != "ok"]


async def test_google_is_gemini(old, layout):
    old.config = using({"primary": "google/pro", "fallbacks": ["google/flash"]})
    old.config["models"] = {
        "providers": {"google": {"api": "google-generative-ai", "timeoutSeconds": 9}}
    }
    old.profiles["google:default"] = {"type": "api_key", "provider": "google", "key": "AIza-a-key"}
    old.talk("agent:main:main", "hi", "hello", providerOverride="google", modelOverride="flash")
    old.save(layout)

    for report in (await old.move_in(), await old.move_in()):
        assert not report["leave"]

    assert old.ours("agents.defaults.model") == {
        "primary": "gemini/pro",
        "fallbacks": ["gemini/flash"],
    }
    assert old.ours("models.providers") == {"gemini": {"timeoutSeconds": 9}}
    assert not await troubles(old)


async def test_a_built_in_provider_is_declared_and_answers(old, claw, model):
    old.config = using("moonshot/test") | {"env": {"MOONSHOT_API_KEY": "sk-moon-key"}}
    old.save()

    assert not (await old.move_in())["leave"]

    entry = old.ours("models.providers.moonshot")
    assert entry["baseUrl"] == "https://api.moonshot.ai/v1"
    model.api_keys = ["sk-moon-key"]
    claw.configure(using("moonshot/test"), {"models": {"providers": {"moonshot": entry}}})
    await claw.start({"models": {"providers": {"moonshot": {"baseUrl": f"{model.url}/v1"}}}})
    assert await (await claw.connect()).ask("hi") == "ok"


@pytest.mark.parametrize(
    ("model", "why"),
    [
        ("moonshot/kimi", "claw auth add moonshot"),
        ("anthropic/claude", "claw auth add anthropic"),
        ("amazon-bedrock/claude", "no provider amazon-bedrock"),
        ("opus", "provider/model"),
        ("opus", "built-in model"),
        (None, "built-in model"),
        (None, "claw setup"),
    ],
)
async def test_the_plan_says_why_the_model_will_not_answer(old, claw, model, why):
    del claw.env["OPENCLAW_BUILTIN_MODEL"]  # An import does not download it.
    old.config = using(model)
    old.save()
    plan = (await old.json("import", "--dry-run"))["items"]
    assert [why in each["detail"] for each in plan if each["name"] == MODEL] == [True]


async def test_an_order_that_names_only_a_subscription_is_explained(old, claw):
    claw.env["OPENAI_API_KEY"] = "sk-a-key"
    old.config = using("openai/gpt") | {"auth": {"order": {"openai": ["openai:plus"]}}}
    old.profiles["openai:plus"] = {"type": "oauth", "provider": "openai", "access": "a-token"}
    old.save()
    assert "auth.order.openai" in (await old.move_in())["leave"][MODEL]


async def test_a_fallback_stands_in_for_a_model_with_no_provider(old, claw):
    claw.env["OPENAI_API_KEY"] = "sk-a-key"
    old.config = using({"primary": "github-copilot/a", "fallbacks": ["codex/b", "openai/c"]})
    old.save()
    await old.move_in()
    assert old.ours("agents.defaults.model.primary") == "openai/c"
    assert not await troubles(old)


@pytest.mark.parametrize("config", [{}, TELEGRAM])
async def test_a_bot_token_comes_from_its_variable(old, claw, config):
    claw.env["TELEGRAM_BOT_TOKEN"] = "123456:from-the-shell"
    old.config = config
    old.save()
    await old.move_in()
    assert old.ours("channels.telegram.botToken") == "123456:from-the-shell"
    assert "from-the-shell" not in claw.paths.config.read_text()


async def test_a_channel_with_no_token_waits_for_another_import(old, claw):
    old.config = TELEGRAM
    old.save()
    assert "TELEGRAM_BOT_TOKEN" in (await old.move_in())["leave"]["channels.telegram"]
    claw.env["TELEGRAM_BOT_TOKEN"] = "123456:from-the-shell"
    await old.move_in()
    assert old.ours("channels.telegram.allowFrom") == [1]


async def test_names_of_what_we_lack_leave_the_doctor_content(old, claw):
    claw.env["OPENAI_API_KEY"] = "sk-a-key"
    old.write("workspace/skills/mine/SKILL.md", "---\nname: mine\ndescription: Mine.\n---\nDo.")
    off = {name: {"enabled": False} for name in ("1password", "apple-notes", "weather")}
    old.config = using(
        "openai/gpt",
        heartbeat={"target": "signal", "to": "+1555"},
        memorySearch={"provider": "bedrock", "model": "titan"},
        skills=["mine", "peekaboo"],
    ) | {
        "plugins": {"slots": {"memory": "memory-mem0"}},
        "skills": {"entries": off | {"gifgrep": {"apiKey": "k"}, "mine": {"enabled": True}}},
        "tools": {"allow": ["read", "browser"], "deny": ["gateway"]},
        "bindings": [{"agentId": "main", "match": {"channel": "signal"}}],
        "commands": {"ownerAllowFrom": ["signal:+1555"]},
        "messages": {"queue": {"byChannel": {"signal": "collect", "webchat": "collect"}}},
    }
    job = {"schedule": {"kind": "every", "everyMs": 3_600_000}, "sessionTarget": "isolated"}
    turn = {"kind": "agentTurn", "message": "report"}
    old.jobs = [
        job | {"id": "a", "payload": turn, "delivery": {"mode": "announce", "channel": "signal"}},
        job | {"id": "b", "payload": turn | {"model": "codex/x"}},
    ]
    old.save()

    left = (await old.move_in())["leave"]

    assert not await troubles(old)
    assert "signal" in left["a"] and "codex/x" in left["b"]
    assert set(old.ours("skills.entries")) == {*off, "mine"}
    assert old.ours("tools") == {"allow": ["read"], "deny": ["gateway"]}
    assert old.ours("agents.defaults.skills") == ["mine"]
    assert old.ours("commands.ownerAllowFrom") == []


@pytest.mark.parametrize("name", ["Big", "claude-big"])
async def test_a_short_name_does_not_hand_a_model_that_we_lack_to_another(old, name):
    old.config = using(name, models={"bedrock/claude-big": {"alias": "big"}})
    entry = {"api": "bedrock-converse-stream", "models": [{"id": "claude-big"}]}
    old.config["models"] = {"providers": {"bedrock": entry}}
    old.save()
    assert "will not answer" in (await old.move_in())["leave"][MODEL]
    assert old.ours("agents.defaults.model") == "bedrock/claude-big"


async def test_a_price_of_zero_is_kept_only_for_a_server_nearby(old):
    free = ["localhost:1234", "192.168.1.9", "100.101.1.2", "[::1]:80", "gpu", "gpu.local"]
    paid = ["api.example.com", "8.8.8.8", "localhost.example.com"]
    zeros = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}
    models = [{"id": "a", "cost": zeros}, {"id": "b", "cost": zeros | {"output": 2}}]
    providers = {
        f"p{n}": {"baseUrl": f"http://{host}/v1", "models": models}
        for n, host in enumerate(free + paid)
    }
    providers |= {name: {"models": models} for name in ("openai", "ollama")}
    old.config = {"models": {"providers": providers}}
    old.save()

    await old.move_in()

    ours = old.ours("models.providers")
    assert all(each["models"][1]["cost"]["output"] == 2 for each in ours.values())
    kept = {name for name, each in ours.items() if "cost" in each["models"][0]}
    assert kept == {"ollama", *(f"p{n}" for n in range(len(free)))}


@pytest.mark.parametrize(("given", "kept"), [({}, "openclaw"), ({"workspaceId": "mine"}, "mine")])
async def test_honcho_goes_on_in_the_workspace_that_upstream_used(old, given, kept):
    entry = {"config": {"apiKey": "a-honcho-key"} | given}
    old.config = {"plugins": {"entries": {"openclaw-honcho": entry}}}
    old.save()
    await old.move_in()
    assert old.ours("plugins.entries.memory-honcho.config.workspaceId") == kept


@pytest.mark.skipif(os.name != "posix", reason="it reads mode bits")
async def test_copied_folders_are_private_at_every_depth(old, claw):
    old.root = claw.paths.home / "elsewhere"
    old.config = {"agents": {"defaults": {"workspace": str(old.root / "spaces/main")}}}
    old.write("spaces/main/memory/2026/note.md", "private")
    old.save()
    await old.move_in(str(old.root))
    [note] = claw.paths.state.rglob("note.md")
    assert [each.stat().st_mode & 0o777 for each in note.parents[:4]] == [0o700] * 4
