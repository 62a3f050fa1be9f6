import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

CHANNEL = pytest.param("channel", marks=pytest.mark.heavy("kill"))  # Its contract kills a gateway.
KINDS = ["hook", "tool", CHANNEL, "provider", "memory", "routing"]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("kind", KINDS)
async def test_a_new_plugin_passes_its_tests_before_it_is_installed(claw, kind):
    assert (await claw.run("plugins", "new", "My_Own", "--kind", kind)).code == 0
    folder = claw.paths.home / "My_Own"

    def run(*command):
        command = [sys.executable, "-m", *command]
        done = subprocess.run(command, cwd=folder, env=claw.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    await asyncio.to_thread(run, "openclaw", "plugins", "test", "-q")
    settings = f"--config={Path(__file__).parents[3] / 'pyproject.toml'}"
    run("ruff", "check", settings, "--ignore=ASYNC")
    run("ruff", "format", "--check", settings, "src", "tests")
    assert "claw plugins info my-own" in (folder / "README.md").read_text()
    if kind in ("hook", "tool"):
        lines = (folder / "src/openclaw_my_own/__init__.py").read_text().splitlines()
        assert len(list(filter(None, lines))) <= 10


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("../up", "cannot name a package"),
        ("7up", "cannot name a package"),
        ("骰子", "cannot name a package"),
        ("agent", "already names the plugin from openclaw-agent"),
        ("read", "already names a tool of the tools plugin"),
        ("openclaw-memory", "already names another package"),
        ("notes", "is there already"),
    ],
)
async def test_a_name_that_would_not_work_is_refused(claw, name, reason):
    (mine := claw.paths.home / "notes/README.md").parent.mkdir()
    mine.write_text("mine")
    result = await claw.run("plugins", "new", name, "--kind", "tool")
    assert result.code == 1 and reason in result.stderr
    assert list(claw.paths.home.parent.rglob("README.md")) == [mine] and mine.read_text() == "mine"


@pytest.mark.parametrize("name", ["import", "tool", "hookimpl", "len", "register-tools"])
async def test_a_tool_may_have_a_name_that_python_or_its_module_uses(claw, name):
    await claw.run("plugins", "new", name, "--kind", "tool")
    (file,) = claw.paths.home.glob(f"{name}/src/*/__init__.py")
    claw.add_plugin("mine", file.read_text())
    tools = (await claw.start()).registry.tools
    (mine,) = (tools[key] for key, owner in tools.owners.items() if owner == "mine")
    assert mine.function("a b") == "2 words"
