"""The gateway's start and the everyday commands import little, which is what keeps them quick."""

import re

import pytest

NEVER = {"telegram", "discord", "slack_sdk", "neonize", "lancedb", "mcp", "numpy", "openai"}
NEVER |= {"PIL"}
REPORT = """
import sys
from openclaw import Method, NoParams, hookimpl

@hookimpl
def register_methods():
    async def loaded(call, _: NoParams) -> dict:
        kinds = ("channels", "memory_backends", "tools")
        offered = {kind: list(getattr(call.host.registry, kind)) for kind in kinds}
        return {"modules": list(sys.modules), **offered}

    return [Method("loaded", loaded)]
"""


@pytest.mark.parametrize(
    ("arguments", "also_not"),
    [
        (["--help"], {"aiohttp", "asyncio", "nacl", "pydantic", "rich", "ruamel", "sqlite3"}),
        (["config", "get", "gateway.port"], {"aiohttp", "nacl", "rich", "sqlite3"}),
        (["status"], {"markdown_it"}),
    ],
    ids=["help", "config get", "status"],
)
async def test_a_quick_command_imports_nothing_heavy(claw, arguments, also_not):
    claw.configure({"gateway": {"port": 0}})
    claw.env["PYTHONVERBOSE"] = "1"

    stderr = (await claw.run(*arguments)).stderr

    modules = set(re.findall(r"^import '([\w.]+)'", stderr, re.MULTILINE))
    assert "openclaw_admin" in modules and "No such command" not in stderr
    assert not modules & (NEVER | also_not)
    # Checking the config takes every plugin's settings, but none of a channel's or provider's code.
    inner = re.compile(r"openclaw_(provider|channel)_\w+\.(?!settings$)")
    assert not set(filter(inner.match, modules))


@pytest.mark.no_fork
async def test_a_gateway_imports_nothing_of_what_is_not_in_use(claw):
    claw.configure({"memory": {"backend": "lancedb"}})  # Its library waits for the first search.
    claw.env["HONCHO_API_KEY"] = "not-an-opt-in"
    claw.add_plugin("report", REPORT)
    await claw.up()

    loaded = await (await claw.connect()).call("loaded")

    def named(*words):
        names = loaded["modules"] + loaded["tools"]
        return {name for name in names if any(word in name for word in words)}

    assert {"discord", "slack", "telegram", "whatsapp"} <= set(loaded["channels"])
    assert "lancedb" in loaded["memory_backends"]
    libraries = {"discord", "slack_sdk", "telegram", "httpx", "neonize", "lancedb"}
    assert not libraries & set(loaded["modules"])
    assert named("honcho") == {"openclaw_memory_honcho", "openclaw_memory_honcho.settings"}
    assert named("openclaw_dreaming.", "cronsim") == {
        "openclaw_dreaming.service",
        "openclaw_dreaming.settings",
    }
