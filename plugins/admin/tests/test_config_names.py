"""A key that takes a keyword or a name reports text that is neither."""

import json
import logging

from openclaw_ledger.service import LEDGER


def config(channel, agent, store, command, kind, tool, account):
    heartbeat = {"target": channel, "toolsAllow": [tool, "github__*"], "accountId": account}
    return {
        "agents": {
            "defaults": {"heartbeat": heartbeat},
            "list": [{"id": "work", "subagents": {"allowAgents": ["*", agent]}}],
        },
        "session": {"resetByChannel": {channel: {}}, "identityLinks": {"me": [f"{channel}:1"]}},
        "messages": {
            "queue": {
                "byChannel": {channel: "collect"},
                "debounceMsByChannel": {channel: 1, "cli": 1},
            }
        },
        "commands": {"ownerAllowFrom": [f"{channel}:1"]},
        "nodes": {"attachments": {"store": store}},
        "gateway": {"nodes": {"denyCommands": [command, "camera.*", "sms.send"]}},
        "nodeHost": {"denyCommands": [command]},
        "tools": {"media": {"models": [{"provider": "openai", "capabilities": [kind]}]}},
    }


RIGHT = config("telegram", "Work", "disk", "system.run", "audio", "read", "default")
WRONG = config("telgram", "wrok", "dsik", "system.rnu", "sound", "memory_serch", "other")


async def test_validate_names_each_key_and_passes_the_right_names(claw):
    claw.configure(RIGHT)
    assert (await claw.run("config", "validate", "--json")).json()["warnings"] == []

    claw.configure(WRONG)
    warnings = (await claw.run("config", "validate", "--json")).json()["warnings"]

    assert {each.partition(":")[0] for each in warnings} == {
        "agents.defaults.heartbeat.target",
        "agents.defaults.heartbeat.accountId",
        "agents.defaults.heartbeat.toolsAllow[0]",
        "agents.list[0].subagents.allowAgents[1]",
        "session.resetByChannel",
        "session.identityLinks.me[0]",
        "messages.queue.byChannel",
        "messages.queue.debounceMsByChannel",
        "commands.ownerAllowFrom[0]",
        "nodes.attachments.store",
        "gateway.nodes.denyCommands[0]",
        "nodeHost.denyCommands[0]",
        "tools.media.models[0].capabilities[0]",
    }


async def test_set_and_the_gateways_log_name_it_too(claw, caplog):
    caplog.set_level(logging.WARNING)
    await claw.start()
    result = await claw.run("config", "set", "agents.defaults.heartbeat.target", "nnoe")
    for text in (result.stderr, caplog.text):
        assert "there is no channel 'nnoe' here. Did you mean 'none'?" in text


async def test_the_doctor_also_looks_up_models_providers_hooks_skills_and_accounts(claw, model):
    host = await claw.start(model.config)
    await (await claw.connect()).ask("hi")
    await host.services[LEDGER].writer.flush()
    await host.stop()
    defaults = {"heartbeat": {"model": "nowhere/x"}, "subagents": {"model": "nothing"}}
    claw.configure(
        {
            "agents": {"defaults": defaults},
            "nodes": {"routing": {"model": "scripted/test"}, "attachments": {"store": "dsik"}},
            "auth": {"order": {"opnai": ["a"]}},
            "plugins": {
                "entries": {"tools": {"hooks": {"timeouts": {"gateway_strat": 5, "import": 9000}}}}
            },
            "skills": {"allowBundled": ["no-such-skill"]},
            "budgets": {"accounts": {"onwer": {"usd": 1}, "newcomer": {"usd": 1}}},
        }
    )

    findings = json.loads((await claw.run("doctor", "--json")).stdout)["findings"]

    text = "\n".join(each["message"] for each in findings if each["level"] == "warning")
    for wrong in ("nowhere/x", "'nothing'", "dsik", "opnai", "gateway_strat", "no-such-", "onwer"):
        assert wrong in text
    for right in ("routing.model", "'import'", "newcomer"):
        assert right not in text
