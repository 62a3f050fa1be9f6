"""The manual's examples pass outside the checkout, with only the test kit and the extra named."""

import re
import shutil
from pathlib import Path

import pytest

pytestmark = [pytest.mark.heavy("install"), pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/testing.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n# (\w+\.py), with (\S+)\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture
def pytest_with(install, sh, claw):
    def run(requirement, *arguments):
        install(claw, requirement)
        options = ("-q", f"--basetemp={claw.paths.home / 't'}")
        sh(claw.python, "-m", "pytest", *options, *arguments, cwd=claw.paths.home, **claw.env)

    return run


def test_every_example_is_run():
    assert len(EXAMPLES) == GUIDE.count("```python")


@pytest.mark.parametrize(("name", "requirement", "source"), EXAMPLES, ids=[e[0] for e in EXAMPLES])
def test_an_example(pytest_with, claw, name, requirement, source):
    (claw.paths.home / name).write_text(source, encoding="utf-8")
    pytest_with(requirement, name)


def test_the_suites_pass_their_samples(pytest_with, claw):
    shutil.copytree(ROOT / "plugins/testkit/tests", claw.paths.home / "tests")
    tests = ("tests/test_suites_catch_faults.py", "-k", "not Faulty")
    pytest_with("openclaw-testkit[memory]", *tests)


def test_the_suite_for_channels(pytest_with, claw):
    tests = Path("plugins/messaging/tests/test_example_channel.py")
    for path in (tests, Path("docs/writing-a-channel.md")):
        (claw.paths.home / path).parent.mkdir(parents=True)
        shutil.copy(ROOT / path, claw.paths.home / path)
    pytest_with("openclaw-testkit[channels]", f"{tests}::TestMatrix", "--asyncio-mode=auto")
