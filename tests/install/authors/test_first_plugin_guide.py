"""docs/writing-a-plugin.md, followed to the letter."""

import re
import shlex
from pathlib import Path

import pytest

pytestmark = [pytest.mark.heavy("install"), pytest.mark.timeout(900)]

GUIDE = Path(__file__).parents[3] / "docs/writing-a-plugin.md"


def test_its_commands_and_examples_work(new_install, user_of, stocked_index, wheels, claw):
    run, folder, outputs = user_of(new_install("venv")), claw.paths.home, []
    claw.env["PIP_FIND_LINKS"] = str(wheels)

    for language, block in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL):
        if language == "python":
            name, _, continued = block.splitlines()[0].removeprefix("# ").partition(", ")
            assert (folder / name).exists()
            with (folder / name).open("a" if continued else "w") as file:
                file.write(block)
            continue
        for program, *arguments in map(shlex.split, block.splitlines()):
            if program == "cd":
                folder /= arguments[0]
            else:
                assert program == "claw"
                outputs.append(run(*arguments, cwd=folder))

    said = r"3 passed.*1 passed.*dice loads.*before_tool_call.*roll.*Uninstalled openclaw-dice"
    assert re.search(said, "".join(outputs), re.DOTALL)
