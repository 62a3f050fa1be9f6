"""Each wheel is whole, and loads beside nothing but what it declares."""

import json
import runpy
from pathlib import Path
from zipfile import ZipFile

import pytest

pytestmark = [pytest.mark.heavy("install"), pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]
PACKAGES = runpy.run_path(str(ROOT / "build_backend/workspace.py"))["members"](ROOT)
LOAD = Path(__file__).with_name("load_package.py")


def wheel_of(name, wheels):
    (file,) = wheels.glob(f"{name.replace('-', '_')}-*.whl")
    return ZipFile(file)


@pytest.mark.parametrize("name", [*PACKAGES, "openclaw-suite"])
def test_it_carries_the_licence(name, wheels):
    with wheel_of(name, wheels) as wheel:
        (licence,) = (each for each in wheel.namelist() if each.endswith("/licenses/LICENSE"))
        assert wheel.read(licence) == (ROOT / "LICENSE").read_bytes()


@pytest.mark.parametrize("name", PACKAGES)
def test_it_holds_every_file_of_its_source_and_no_other(name, wheels, repository):
    source = repository / PACKAGES[name].folder.relative_to(ROOT) / "src"
    files = {each.relative_to(source).as_posix() for each in source.rglob("*") if each.is_file()}
    files = {each for each in files if "__pycache__/" not in each}  # Other tests run this copy.
    with wheel_of(name, wheels) as wheel:
        assert {each for each in wheel.namelist() if ".dist-info/" not in each} == files


@pytest.mark.parametrize(
    "requirement",
    [*PACKAGES, *(f"{name}[{','.join(p.extras)}]" for name, p in PACKAGES.items() if p.extras)],
)
def test_it_loads_alone(requirement, install, sh, claw):
    name, _, extras = requirement.partition("[")
    package = PACKAGES[name]
    install(claw, requirement)
    whole = [package.module] if extras or not package.extras else []

    states = json.loads(sh(claw.python, LOAD, *whole, cwd=claw.paths.home, **claw.env))

    assert set(states.values()) <= {"enabled"}, states
    assert set(package.project.get("entry-points", {}).get("openclaw", ())) <= set(states)


async def test_the_core_alone_gives_help(install, claw):
    install(claw, "openclaw-core")
    result = await claw.run("--help")
    assert result.code == 0 and "Usage: claw" in result.stdout, result.stderr
    assert "chat" not in result.stdout.split()
