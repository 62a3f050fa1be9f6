"""Units under the real systemd."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from openclaw_service.systemd import Systemd

ODD = 'Zoë\'s "odd" 100%h $HOME ${PATH} back\\slash; #*'

# A machine of its own: no network, no other process, and neither the host's logind nor its cgroups.
UNSHARE = "unshare --net --pid --mount --cgroup --kill-child --mount-proc"
BOOT = """
ip link set lo up && mount -t tmpfs tmpfs /run && mkdir -p /run/systemd/system /run/user &&
mount -t tmpfs tmpfs /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup &&
XDG_RUNTIME_DIR=/run/user "$@"
"""


def unavailable(why):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


@pytest.mark.parametrize("folder", ["plain", "with space 100% $HOME é", ODD, "line\nbreak"])
def test_systemd_finds_no_fault_in_a_unit(claw, tmp_path, folder):
    if not shutil.which("systemd-analyze"):
        unavailable("systemd-analyze is not installed")
    (python := tmp_path / folder / "python").parent.mkdir()
    python.symlink_to(sys.executable)
    unit = tmp_path / "claw-gateway.service"
    unit.write_text(Systemd(claw.paths).render([str(python), "-m", folder], {"PATH": folder}))

    verdict = subprocess.run(
        ["systemd-analyze", "--user", "verify", unit],
        env=claw.env | {"XDG_RUNTIME_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )

    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")


@pytest.mark.heavy("real server")
@pytest.mark.timeout(400)
def test_its_life_under_a_user_manager(tmp_path):
    mounts = Path("/proc/mounts").read_text().splitlines() if sys.platform == "linux" else []
    root = next((Path(each.split()[1]) for each in mounts if " cgroup2 " in each), None)
    if not (root and os.geteuid() == 0 and os.access(root, os.W_OK) and shutil.which("systemctl")):
        unavailable("a systemd of its own needs root, systemd and a writable cgroup2")
    own = Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip()
    (group := root / own / f"claw-test-{os.getpid()}").mkdir()
    enter = f'echo $$ >"$0/cgroup.procs" && exec {UNSHARE} sh -c "$@"'
    tests = [Path(__file__).with_name("under_systemd.py"), "--basetemp", tmp_path]
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-q", *tests]
    try:
        result = subprocess.run(
            ["sh", "-c", enter, group, BOOT, "sh", *command], capture_output=True, text=True
        )
    finally:
        while "populated 1" in (group / "cgroup.events").read_text():
            time.sleep(0.1)
        for folder, _, _ in os.walk(group, topdown=False):
            Path(folder).rmdir()

    assert result.returncode == 0, result.stdout + result.stderr
