"""Runs the isolated tests for each client, in a network namespace that has only loopback.

Left to itself upstream looks for updates and announces itself, and when a gateway fails it may
call a model on its own.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# With process ids of its own too, so that whatever is left running ends with it.
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
ISOLATED = [*UNSHARE, "sh", "-c", 'ip link set lo up && "$@"', "sh"]
PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-q"]


pytestmark = [pytest.mark.heavy("install"), pytest.mark.timeout(900)]


@pytest.fixture
def isolated(installed, unavailable, tmp_path):
    def run(file, client):
        installed(client)
        if not shutil.which("unshare"):
            unavailable("these tests need Linux's unshare and ip")
        probe = subprocess.run([*ISOLATED, "true"], capture_output=True, text=True)
        if probe.returncode:
            unavailable(f"no network namespace can be made: {probe.stderr}")
        tests = [Path(__file__).with_name(file), "-k", client, "--basetemp", tmp_path]

        result = subprocess.run([*ISOLATED, *PYTEST, *tests], capture_output=True, text=True)

        assert result.returncode == 0, result.stdout + result.stderr

    return run


@pytest.mark.parametrize("client", ["up-2026.5.7", "up-2026.9.6", "node-0.1.0", "node-0.14.0"])
def test_it_works_with_our_gateway(client, isolated):
    isolated("isolated.py", client)


@pytest.mark.parametrize("release", ["up-2026.5.7", "up-2026.9.6"])
def test_its_state_imports(release, isolated):
    isolated("isolated_import.py", release)


def test_the_examples_in_its_docs_import(isolated):
    isolated("isolated_examples.py", "up-2026.9.6")
