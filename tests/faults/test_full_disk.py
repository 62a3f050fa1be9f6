"""Runs on_a_small_disk.py in a mount namespace of its own, where it may mount a tmpfs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

UNSHARE = ["unshare", "--map-root-user", "--mount"]


@pytest.mark.timeout(400)
@pytest.mark.heavy("kill")
def test_a_really_full_disk(tmp_path):
    is_possible = shutil.which("unshare") and not subprocess.run([*UNSHARE, "true"]).returncode
    if not is_possible and not os.environ.get("CI"):
        pytest.skip("it needs Linux, with user namespaces allowed")
    inner = Path(__file__).with_name("on_a_small_disk.py")
    options = ["-q", "--tb=short", "-p", "no:cacheprovider", f"--basetemp={tmp_path}"]
    command = [*UNSHARE, sys.executable, "-m", "pytest", inner, *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
