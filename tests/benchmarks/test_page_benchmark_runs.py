"""The web page's benchmark still runs. No time is judged here."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not (shutil.which("chromium") or os.environ.get("CI")), reason="needs chromium")
@pytest.mark.heavy("browser")
def test_every_figure_of_the_page_is_measured():
    command = [sys.executable, Path(__file__).with_name("page.py"), "130"]

    result = subprocess.run(command, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    rows = [[cell.strip() for cell in line.split("|")] for line in result.stdout.splitlines()[2:]]
    figures = {row[1]: float(row[2].replace(",", "")) for row in rows}
    assert len(figures) == 9
    assert figures["messages, once all are shown"] == 132
