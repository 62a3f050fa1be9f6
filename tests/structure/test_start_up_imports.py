"""The commands that people run all day import little, which is what keeps them quick."""

import re

import pytest

NEVER = {"telegram", "discord", "slack_sdk", "neonize", "lancedb", "mcp", "numpy", "openai"}
NEVER |= {"PIL"}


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
