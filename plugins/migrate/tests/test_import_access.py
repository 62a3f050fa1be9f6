"""Devices, credentials, senders and tool rights: the same as upstream, or stricter."""

import base64
import hashlib

import pytest

from openclaw import RpcError
from openclaw_gateway.api import ClientInfo, ClientOptions, DeviceIdentity, GatewayClient

CLIENT = ClientInfo(id="cli", version="1", platform="linux", mode="cli")
READ, ADMIN = "operator.read", "operator.admin"
BOT = {"botToken": "1:telegram-secret"}


def pair(old, number, role="operator", **token):
    identity = DeviceIdentity(bytes([number]) * 32)
    issued = {"token": f"old-token-{number}", "scopes": [READ, ADMIN]} | token
    old.devices.append(
        {"deviceId": identity.id, "publicKey": identity.public_key, "displayName": f"d{number}"}
        | {"platform": "linux", "clientId": "cli", "clientMode": "cli", "roles": [role]}
        | {"approvedScopes": [READ], "tokens": {role: issued}}
    )
    return identity


async def admits(daemon, number, scope=READ, token=None, role="operator"):
    options = ClientOptions(
        url=daemon.url,
        identity=DeviceIdentity(bytes([number]) * 32),
        client=CLIENT,
        role=role,
        scopes=(scope,),
        device_token=token or f"old-token-{number}",
    )
    try:
        async with GatewayClient(options):
            return True
    except RpcError:
        return False


async def test_a_device_has_what_upstream_would_honour_and_no_more(claw, old, layout):
    old.config = {"gateway": {"auth": {"token": "shared-secret"}}}
    generation = base64.urlsafe_b64encode(hashlib.sha256(b"token\0shared-secret").digest())
    pair(old, 1)
    pair(old, 2, revokedAtMs=5)
    pair(old, 3, issuer={"generation": "of an earlier secret"})
    pair(old, 4, issuer={"generation": generation.decode().rstrip("=")})
    pair(old, 5, role="node")
    pair(old, 6)
    old.devices[-1]["publicKey"] = old.devices[0]["publicKey"]
    old.save(layout)

    await old.move_in()
    daemon = await claw.up()

    assert [await admits(daemon, n) for n in (1, 2, 3, 4, 6)] == [True, False, False, True, False]
    assert not await admits(daemon, 5, role="node")
    assert not await admits(daemon, 1, scope=ADMIN)
    assert not await admits(daemon, 1, token="old-token-4")
    assert "old-token" not in old.printed and "shared-secret" not in old.printed
    assert not any(b"old-token" in each.read_bytes() for each in claw.paths.data.glob("devices*"))


async def test_an_old_token_ends_like_any_other_and_no_import_revives_it(claw, old):
    rotated, removed, _ = (pair(old, number) for number in (1, 2, 3))
    node = pair(old, 4, role="node")
    old.save()
    old.write("nodes/paired.json", {node.id: {"commands": ["system.run"]}})
    await old.move_in()
    daemon = await claw.up()
    owner = await claw.connect()
    await owner.call("device.token.rotate", deviceId=rotated.id, role="operator")
    await owner.call("device.pair.remove", deviceId=removed.id)
    await daemon.stop()

    assert not (await old.move_in())["add"]

    daemon = await claw.up()
    assert [await admits(daemon, number) for number in (1, 2, 3)] == [False, False, True]
    assert await admits(daemon, 4, role="node")
    await daemon.stop()
    claw.env["OPENCLAW_GATEWAY_TOKEN"] = "another-secret"
    assert not await admits(await claw.up(), 3)


async def test_every_agent_gets_the_keys_that_it_could_use(claw, old, model, layout):
    provider = model.provider(apiKey="scripted:default")
    old.config = model.config | {"models": {"providers": {"scripted": provider}}}
    old.config["agents"]["list"] = [{"id": "main"}, {"id": "work"}]
    old.config["auth"] = {"profiles": {"scripted:default": {"provider": "scripted"}}}
    sign_in = {"type": "oauth", "provider": "gemini", "access": "sk-access", "refresh": "sk-once"}
    old.profiles = {
        "scripted:default": {"mode": "api_key", "provider": "scripted", "apiKey": "sk-the-key"},
        "gemini:fresh": sign_in | {"expires": 10**13},
        "gemini:stale": sign_in | {"expires": 5},
        "openai:vault": {"type": "api_key", "keyRef": {"source": "exec", "id": "a"}},
        "nobody:default": {"type": "api_key", "key": "sk-nobodys"},
    }
    old.save(layout)

    report = await old.move_in()
    await claw.start()
    await (await claw.connect()).ask("hi", agentId="work")

    assert model.requests[0].headers["Authorization"] == "Bearer sk-the-key"
    assert "gemini:fresh for main" in report["add"]
    assert "the refresh token of gemini:fresh" in report["leave"]
    assert "expired" in report["leave"]["gemini:stale for main"]
    assert "none is run" in report["leave"]["openai:vault for main"]
    assert "no provider 'nobody'" in report["leave"]["nobody:default for main"]
    assert "sk-" not in old.printed


async def test_a_subscription_is_left_with_advice_to_get_a_key(claw, old):
    old.profiles = {
        "openai:me": {"type": "oauth", "access": "eyJ-secret", "expires": 10**13},
        "openai-codex:me": {"type": "oauth", "access": "eyJ-secret", "expires": 5},
        "anthropic:me": {"type": "token", "token": "sk-ant-oat01-secret"},
    }
    old.save()

    report = await old.move_in()

    assert all("Get an API key" in report["leave"][f"{name} for main"] for name in old.profiles)
    assert (await claw.run("auth", "list", "--json")).json()["credentials"] == []


@pytest.mark.parametrize("address", ["http://127.0.0.1:9/v1", "${UNSET}"])
async def test_a_key_never_goes_to_another_server_than_upstreams(claw, old, model, address):
    if "$" not in address:
        claw.configure({"models": {"providers": {"openai": model.provider()}}})
    old.config = {"models": {"providers": {"openai": {"baseUrl": address, "apiKey": "sk-inline"}}}}
    old.profiles = {"openai:default": {"type": "api_key", "provider": "openai", "key": "sk-proxy"}}
    old.save()

    report = await old.move_in()

    assert "another server" in report["leave"]["openai:default for main"]
    assert "sk-inline" not in claw.paths.config.read_text()


async def test_nobody_is_let_in_whom_upstream_kept_out(claw, old):
    groups = {"-1": {}, "-2": {"tools": {"deny": ["write"]}}, "-3": {"groupPolicy": "disabled"}}
    telegram = BOT | {"dmPolicy": "allowlist", "allowFrom": ["accessGroup:us"], "groups": groups}
    telegram["accounts"] = {"biz": BOT | {"allowFrom": [7]}}
    guilds = {"10": {"roles": ["55"]}, "20": {}}
    old.config = {
        "accessGroups": {"us": {"type": "message.senders", "members": {"telegram": ["1", "3"]}}},
        "commands": {"ownerAllowFrom": [1, "*"]},
        "channels": {
            "telegram": telegram,
            "discord": {"token": "t", "guilds": guilds, "dm": {"enabled": False}},
            "whatsapp": {"groups": {"9@g.us": {}}},
        },
        "agents": {"list": [{"id": "main"}, {"id": "admin"}]},
        "bindings": [{"agentId": "admin", "match": {"channel": "telegram"}}],
    }
    old.senders = ["2"]
    old.save()

    report = await old.move_in()

    async def fate(*arguments):
        route = await old.json("route", "explain", *arguments)
        return route["action"] == "run" and (route["agentId"], route["role"])

    assert await fate("telegram", "1") == ("admin", "owner")
    assert await fate("telegram", "3") == ("admin", "guest")
    assert await fate("telegram", "7", "--account", "biz") == ("main", "guest")
    assert await fate("telegram", "3", "--group", "-1")
    assert await fate("discord", "8", "--guild", "20", "--group", "21")
    for kept_out in (
        ("telegram", "2"),
        ("telegram", "2", "--group", "-1"),
        ("telegram", "3", "--group", "-1", "--account", "biz"),
        ("telegram", "1", "--group", "-2"),
        ("telegram", "1", "--group", "-3"),
        ("discord", "8", "--guild", "10", "--group", "11"),
        ("discord", "1"),
        ("whatsapp", "+15550100", "--group", "9@g.us"),
    ):
        assert not await fate(*kept_out), kept_out
    assert "did not count" in report["leave"]["telegram:2"]


async def test_only_those_who_could_give_commands_are_owners(old):
    old.config = {
        "channels": {"telegram": BOT | {"allowFrom": [1, "tg:2"]}},
        "commands": {"allowFrom": {"*": ["telegram:2", 3]}},
    }
    old.save()

    await old.move_in()

    routes = [await old.json("route", "explain", "telegram", sender) for sender in "123"]
    assert [each["role"] for each in routes] == ["guest", "owner", "guest"]


async def test_a_channel_that_upstream_had_silenced_stays_off(old):
    rules = [{"action": "deny", "match": {"channel": "discord", "chatType": "group"}}]
    old.config = {
        "channels": {"telegram": BOT, "discord": {"token": "t"}, "whatsapp": {}},
        "plugins": {"allow": ["telegram"], "entries": {"telegram": {"enabled": False}}},
        "session": {"sendPolicy": {"rules": rules}},
    }
    old.save()

    report = await old.move_in()

    channels = old.ours("channels")
    assert {name: each.get("enabled") for name, each in channels.items()} == {
        "telegram": False,
        "discord": False,
        "whatsapp": None,
    }
    assert "plugins.allow" in report["leave"]


async def test_no_agent_gains_a_tool(claw, old, model, layout):
    agents = {
        "main": {},
        "boxed": {"sandbox": {"mode": "all", "workspaceAccess": "ro"}},
        "strict": {"tools": {"deny": ["bash", "memory_search"]}},
        "mixed": {"tools": {"byProvider": {"scripted": {"allow": ["read"]}}}},
    }
    old.config = model.config | {"tools": {"exec": {"mode": "full"}}}
    old.config["agents"]["entries"] = agents
    allowlist = [{"pattern": "/bin/ls"}, {"pattern": "/bin/git", "argPattern": "^status$"}]
    old.approvals = {"agents": {"main": {"security": "allowlist", "allowlist": allowlist}}}
    old.save(layout)

    await old.move_in()
    await claw.start()
    client = await claw.connect()
    for name in agents:
        await client.ask("hi", agentId=name)

    main, boxed, strict, mixed = (set(each.tools) for each in model.requests)
    assert {"exec", "write", "memory_search"} <= main
    assert "read" in boxed and not boxed & {"write", "edit"}
    assert not strict & {"exec", "memory_search", "memory_query"}
    assert mixed == {"read"}
    main, boxed, *_ = old.ours("agents.list")
    assert main["tools"]["exec"] == {"security": "allowlist", "allowlist": ["/bin/ls"]}
    assert boxed["tools"]["exec"] == {"security": "deny"}


async def offered(claw, old, model, agents, tools):
    old.config = model.config | {"tools": tools}
    old.config["agents"]["entries"] = agents
    old.save()
    await old.move_in()
    await claw.start()
    client = await claw.connect()
    for name in agents:
        await client.ask("hi", agentId=name)
    return [set(each.tools) for each in model.requests]


async def test_a_sandboxed_agent_keeps_to_the_sandboxs_tools(claw, old, model):
    def boxed(allow=None, **lists):
        sandbox = {"mode": "all", "workspaceAccess": "rw"}
        return {"sandbox": sandbox, "tools": {"allow": allow, "sandbox": {"tools": lists}}}

    agents = {"main": {}, "usual": boxed(), "listed": boxed(["read", "cron"])}
    agents |= {"more": boxed(alsoAllow=["cron"], deny=["write"]), "open": boxed()}
    agents["open"]["tools"]["sandbox"]["tools"] = {"allow": []}

    main, usual, listed, more, unlimited = await offered(claw, old, model, agents, {})

    assert {"cron", "web_fetch", "memory_save"} <= main
    assert {"read", "write"} <= usual and not usual & {"cron", "web_fetch", "memory_save"}
    assert listed == {"read"}
    assert more == usual - {"write"} | {"cron"}
    assert "web_fetch" in unlimited and not unlimited & {"cron", "canvas", "nodes"}


@pytest.mark.parametrize(
    ("general", "own"),
    [
        ({"profile": "minimal"}, {"byProvider": {"scripted": {"profile": "coding"}}}),
        ({"byProvider": {"scripted": {"profile": "minimal"}}}, {"profile": "full"}),
        ({"deny": ["write"]}, {"allow": ["write", "memory_save"]}),
    ],
)
async def test_no_limit_is_lost_between_the_general_tools_and_an_agents(
    claw, old, model, general, own
):
    assert await offered(claw, old, model, {"main": {"tools": own}}, general) == [set()]


async def test_an_approval_that_upstream_had_switched_off_opens_no_channel_of_ours(claw, old):
    claw.configure({"channels": {"telegram": BOT}})
    old.config, old.senders = {"channels": {"telegram": BOT | {"dmPolicy": "disabled"}}}, ["2"]
    old.save()

    await old.move_in()

    assert (await old.json("route", "explain", "telegram", "2"))["action"] != "run"
