"""What keeps the project's own tests quick. CONTRIBUTING.md describes it."""

import gc
import os
import runpy
import shutil
import sys
import tomllib
from contextlib import closing
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest

import openclaw.host
from openclaw_testkit import Scratch

ROOT = Path(__file__).parent
SHARED_MEMORY = "/dev/shm"

BASE_PLUGINS = ("testkit", "admin")
PLUGINS_OF_FIXTURE = {"channel": "messaging", "fleet": "all", "web": "all"}
# What a package's tests use without its depending on it. One test can add to this with a mark.
PLUGINS_OF_PACKAGE = {
    "accounts": "nodes",
    "admin": "all",
    "agent": "tools provider-anthropic provider-ollama",
    "backup": "all",
    "blobs-s3": "all",
    "canvas": "all",
    "channel-discord": "tools",
    "channel-slack": "tools",
    "channel-telegram": "tools",
    "channel-whatsapp": "tools",
    "commons": "provider-anthropic provider-ollama",
    "core": "all",
    "dreaming": "memory-sqlite",
    "embeddings-local": "all",
    "gateway": "all",
    "ledger": "all",
    "mcp": "all",
    "memory-core": "memory-sqlite tools",
    "memory-honcho": "memory-sqlite",
    "memory-lancedb": "memory-sqlite",
    "memory-qmd": "memory-sqlite",
    "memory-sqlite": "memory-core",
    "messaging": "tools",
    "migrate": "all",
    "models": "all",
    "node-host": "tools",
    "nodes": "routing-bm25 routing-llm routing-recent",
    "provider-local": "all",
    "provider-ollama": "memory-core memory-sqlite",
    "routing-bm25": "nodes",
    "routing-llm": "nodes",
    "routing-recent": "nodes routing-bm25 routing-llm",
    "scheduler": "all",
    "service": "all",
    "skill-loader": "skills",
    "skills": "all",
    "terminal": "all",
    "testkit": "all",
    "tools": "messaging",
    "tools-web": "tools",
    "transcription": "channel-telegram tools",
    "webchat": "all",
    "whisper": "all",
}

forking = runpy.run_path(str(ROOT / "tests/support/fork_server.py"))


def pytest_addoption(parser):
    parser.addoption(
        "--no-fork", action="store_true", help="run each claw command in a new interpreter"
    )


def pytest_configure(config):
    # Most of what is allocated is kept, so frequent collections find little.
    gc.set_threshold(50_000, 10, 10)
    runpy.run_path(str(ROOT / "tests/support/caches.py"))["install"]()
    if config.option.markexpr == "not heavy" and has_roomy_tmpfs():  # Installs take gigabytes.
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", SHARED_MEMORY)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """Quick tests often wait for another process, so one more worker keeps the cores busy."""
    return (os.cpu_count() or 1) + 1 if config.option.markexpr == "not heavy" else None


def has_roomy_tmpfs():
    return (
        os.access(SHARED_MEMORY, os.W_OK)
        and not os.statvfs(SHARED_MEMORY).f_flag & os.ST_NOEXEC
        and shutil.disk_usage(SHARED_MEMORY).free > 2 << 30
    )


def pytest_itemcollected(item):
    if "web" in item.fixturenames:
        item.add_marker(pytest.mark.heavy("browser"))
    if item.name.startswith("test_messages_accepted_before_a_kill"):  # Of the channel contract.
        item.add_marker(pytest.mark.heavy("kill"))


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def fork_server(tmp_path_factory):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    packages = [each.partition("==")[0].replace("-", "_") for each in project["dependencies"]]
    usual_env = Scratch(tmp_path_factory.mktemp("fork-server")).env
    with closing(forking["ForkServer"](["openclaw", *packages], usual_env)) as server:
        yield server


@pytest.fixture(autouse=True)
def forked_commands(request, fork_server):
    """Fork `claw` commands, unless a test has its own interpreter or changes how that starts."""
    start_interpreter = Scratch._start_process
    may_fork = not (request.config.option.no_fork or request.node.get_closest_marker("no_fork"))

    async def start_process(claw, arguments):
        if may_fork and claw.python == Path(sys.executable) and fork_server.can_run(claw.env):
            return await fork_server.spawn(arguments, claw.env, claw.paths.home)
        return await start_interpreter(claw, arguments)

    with patch.object(Scratch, "_start_process", start_process):
        yield


@pytest.fixture(autouse=True)
def only_needed_plugins(request):
    """Hide from the hosts in this process those of our plugins that the test does not need."""
    marked = [name for mark in request.node.iter_markers("plugins") for name in mark.args]
    implied = [PLUGINS_OF_FIXTURE.get(name, "") for name in request.fixturenames]
    hidden = unneeded_plugins(request.path, frozenset(" ".join(marked + implied).split()))
    discover = openclaw.host.discover

    def discover_needed(*arguments):
        return (each for each in discover(*arguments) if each.id not in hidden)

    with patch.object(openclaw.host, "discover", discover_needed):
        yield


@cache
def unneeded_plugins(test_file, extra):
    """A test needs the test kit, its own package, what is listed, and all that these depend on."""
    packages = our_packages()
    own = next((name for name in packages if test_file.is_relative_to(packages[name].folder)), "")
    needed = [*BASE_PLUGINS, own, *PLUGINS_OF_PACKAGE.get(own, "").split(), *extra]
    if not own or "all" in needed:
        return frozenset()
    for name in needed:
        required = {each.name.removeprefix("openclaw-") for each in packages[name].requirements()}
        needed += required & packages.keys() - set(needed)
    return frozenset(packages.keys() - set(needed))


@cache
def our_packages():
    """Return each package by its name without `openclaw-`, which is also its plugin's id."""
    members = runpy.run_path(str(ROOT / "build_backend/workspace.py"))["members"](ROOT)
    return {name.removeprefix("openclaw-"): package for name, package in members.items()}
