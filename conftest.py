"""What keeps the project's own tests quick. CONTRIBUTING.md describes it."""

import gc
import os
import runpy
import shutil
import sys
import tomllib
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest

from openclaw_testkit import Scratch

ROOT = Path(__file__).parent
SHARED_MEMORY = "/dev/shm"

forking = runpy.run_path(str(ROOT / "tests/support/fork_server.py"))


def pytest_addoption(parser):
    parser.addoption(
        "--no-fork", action="store_true", help="run each claw command in a new interpreter"
    )


def pytest_configure(config):
    # Most of what is allocated is kept, so frequent collections find little.
    gc.set_threshold(50_000, 10, 10)
    if config.option.markexpr == "not heavy" and has_roomy_tmpfs():  # Installs take gigabytes.
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", SHARED_MEMORY)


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
