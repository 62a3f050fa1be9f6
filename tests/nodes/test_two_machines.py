"""Runs two_machines.py in a network namespace, where it makes a second one and a cable between."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]


@pytest.mark.heavy("network namespaces")
@pytest.mark.timeout(600)
def test_a_gateway_on_a_lan(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "ip", "link"]).returncode:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("this needs Linux with unshare, nsenter, ip and user namespaces")
    tests = Path(__file__).with_name("two_machines.py")
    command = [sys.executable, "-m", "pytest", "-qp", "no:cacheprovider", "--basetemp", tmp_path]

    result = subprocess.run([*UNSHARE, *command, tests], capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr
