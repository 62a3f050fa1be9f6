import subprocess
import sys
from pathlib import Path

import pytest

GENERATORS = Path(__file__).parents[2] / "docs/generate"


def check(script, *arguments):
    command = [sys.executable, GENERATORS / script, "--check", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("script", ["references.py", "surface.py"])
def test_what_is_generated_is_current(script):
    result = check(script)
    assert result.returncode == 0, result.stderr


def test_the_snapshot_catches_each_kind_of_break(tmp_path):
    text = (GENERATORS / "surface.txt").read_text(encoding="utf-8")
    ask = "python openclaw.Ask: "
    for old, new in {
        "command up:": "command up: --colour",
        f"{ask}reason! remember every_time": f"{ask}reason every_time remember",
        "hook gateway_stop": "hook gateway_halt",
        "BlobStore (subclass): * delete! ": "BlobStore (subclass): * ",
        "Clock.call_later: seconds! callback!": "Clock.call_later: callback!",
    }.items():
        assert old in text
        text = text.replace(old, new, 1)
    (tmp_path / "surface.txt").write_text(text, encoding="utf-8")

    assert check("surface.py", tmp_path / "surface.txt").stderr.splitlines()[1:] == [
        "command up has lost --colour",
        "hook gateway_halt (observe) is gone",
        "python openclaw.Ask now requires reason",
        "python openclaw.Ask has changed its order",
        "python openclaw.BlobStore (subclass) now requires delete",
        "python openclaw.Clock.call_later now requires seconds",
        "python openclaw.Clock.call_later has changed its order",
    ]
