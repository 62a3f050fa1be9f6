"""docs/plugins.md is true."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

from openclaw import hookspecs

GUIDE = (Path(__file__).parents[2] / "docs/plugins.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"```python\n# (\w+\.py)\n(.*?)```", GUIDE, re.DOTALL))


def test_its_examples_pass_their_own_test(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    assert len(EXAMPLES) == GUIDE.count("```python")
    for name, source in EXAMPLES.items():
        (tmp_path / name).write_text(source, encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "--timeout=60", f"--basetemp={tmp_path / 'scratch'}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


async def test_the_first_example_is_ten_lines_that_work_as_a_file(claw):
    assert len([line for line in EXAMPLES["dice.py"].splitlines() if line]) <= 10
    claw.add_plugin("dice", EXAMPLES["dice.py"])
    assert (await claw.start()).registry.tools.owners["roll"] == "dice"


def test_its_table_has_every_hook_with_its_kind_and_arguments():
    rows = re.findall(r"^\| `(\w+)` \| (\w+) \|(.*?)\|.*\|$", GUIDE, re.MULTILINE)
    assert {name: (kind, re.findall(r"\w+", cell)) for name, kind, cell in rows} == {
        name: (spec.kind, [each for each in inspect.signature(spec).parameters if each != "host"])
        for name, spec in vars(hookspecs).items()
        if hasattr(spec, "kind")
    }
