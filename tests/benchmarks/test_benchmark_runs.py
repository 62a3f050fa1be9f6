"""The benchmark still runs. No time is judged here."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not shutil.which("ps"), reason="the benchmark reads memory from ps")
@pytest.mark.heavy("benchmark")
def test_every_figure_is_measured(tmp_path):
    command = [sys.executable, Path(__file__).with_name("run.py"), "--smoke", "--folder", tmp_path]

    result = subprocess.run(command, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    rows = [[cell.strip() for cell in line.split("|")] for line in result.stdout.splitlines()[2:]]
    ours = {row[1]: float(row[3].replace(",", "")) for row in rows}
    assert len(ours) == 13
    assert all(value > 0 for label, value in ours.items() if "growth" not in label)
    assert 1000 < ours["first request, bytes"] <= 14_000


@pytest.mark.skipif(not shutil.which("ps"), reason="the benchmark reads memory from ps")
@pytest.mark.heavy("benchmark")
def test_a_few_nodes_are_measured():
    command = [sys.executable, Path(__file__).with_name("nodes.py"), "5"]

    result = subprocess.run(command, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    assert result.stdout.count("p95") == 4 and "KiB" in result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="it reads processor time as Linux gives it")
@pytest.mark.heavy("benchmark")
def test_every_kind_of_growth_is_measured(tmp_path):
    script = Path(__file__).with_name("growth.py")

    result = subprocess.run(
        [sys.executable, script, "--smoke", "--folder", tmp_path], capture_output=True, text=True
    )

    assert result.returncode == 0, result.stderr
    rows = [[cell.strip() for cell in line.split("|")] for line in result.stdout.splitlines()[2:]]
    titles = " ".join(row[1] for row in rows)
    for case in ("turn 20", "10 stored", "10 skills", "10 readers", "10 KB", "40 turns", "idle"):
        assert case in titles
    larger = {row[2]: float(row[4].replace(",", "")) for row in rows}
    assert all(value > 0 for label, value in larger.items() if "a minute" not in label)
    assert larger["paced, KB to the client"] > 10


def test_a_python_without_nanobot_is_refused():
    command = [sys.executable, Path(__file__).with_name("run.py"), "--nanobot", sys.executable]

    result = subprocess.run(command, capture_output=True, text=True)

    assert result.returncode == 2
    assert "install nanobot-ai[api]" in result.stderr
