"""The `claw` command itself."""

import subprocess
from importlib.metadata import entry_points
from pathlib import Path

import pytest

TELLTALE = "import pathlib\npathlib.Path('imported').touch()"
COUNTER = """
from openclaw import Settings, hookimpl

class Mine(Settings):
    at = "mine"
    count: int = 0

@hookimpl
def register_config():
    return Mine
"""


def commanding(target):
    return f"""
import click
from openclaw import ClawError, Command, hookimpl

@click.command()
def refuse():
    raise ClawError("do this instead")

@hookimpl
async def register_commands():
    return [Command("mine", "My own command.", {target})]
"""


async def test_help_lists_a_command_without_importing_it(claw):
    claw.add_plugin("mine", commanding("'no_such_module:command'"))
    assert "My own command." in (await claw.run("--help")).stdout
    result = await claw.run("mine")
    assert result.code == 1
    assert result.stderr.startswith("Error: plugin mine cannot load its mine command")
    assert "no_such_module" in result.stderr


async def test_a_users_error_has_no_traceback(claw):
    claw.add_plugin("mine", commanding("refuse"))
    result = await claw.run("mine")
    assert (result.code, result.stderr.strip()) == (1, "Error: do this instead")


async def test_an_unknown_command_names_the_plugins_that_are_off(claw):
    claw.add_plugin("mine", commanding("refuse"))
    claw.add_plugin("broken", "raise SystemExit(0)")
    claw.add_plugin("stuck", "import threading\nthreading.Event().wait()")
    claw.configure({"plugins": {"entries": {"stuck": {"hooks": {"timeoutMs": 30}}}}})
    result = await claw.run("mien")
    assert result.code == 2
    assert "Did you mean 'mine'?" in result.stderr
    assert "Plugin broken is disabled" in result.stderr
    assert "Plugin stuck is disabled: its import did not finish" in result.stderr


DENIED = "plugins: {allow: [counter, telltale], deny: [telltale]}\n"
ALLOWED = "plugins: {allow: [counter, telltale]}\n"
WRONG = "mine: {count: many}\n"


@pytest.mark.parametrize(
    ("last_good", "file", "is_imported"),
    [
        (None, DENIED, False),
        (None, DENIED + WRONG, False),
        (None, "plugins: {entries: {telltale: {enabled: off}}}", False),
        (None, "plugins: {allow: [counter]}", False),
        (DENIED, DENIED + "[", False),
        (DENIED, WRONG, False),
        (DENIED, ALLOWED + WRONG, False),
        (DENIED, "plugins: {deny: telltale}", False),
        (ALLOWED, DENIED + WRONG, False),
        (DENIED, ALLOWED, True),
        (None, "[", True),
    ],
)
async def test_a_plugin_that_is_off_is_not_imported(claw, write, last_good, file, is_imported):
    claw.add_plugin("counter", COUNTER)
    if last_good:
        write(last_good)
        await (await claw.start()).stop()
    claw.add_plugin("telltale", TELLTALE)
    write(file)
    assert (await claw.run("--help")).code == 0
    assert (claw.paths.home / "imported").exists() == is_imported


async def test_entry_points_are_found_as_the_standard_library_finds_them(
    claw, tmp_path, monkeypatch
):
    declared = (
        "[console_scripts]\nx = y\n\n[openclaw]\n# no = no\nmine = json:decoder [x]\n\n[z]\nz=z"
    )
    for folder, version in (("shadowed", "1.0"), ("first", "2.0")):
        metadata = tmp_path / folder / f"my_plugin-{version}.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text(f"Name: my-plugin\nVersion: {version}\n")
        (metadata / "entry_points.txt").write_text(declared)
        monkeypatch.syspath_prepend(metadata.parent)
    claw.configure({"plugins": {"allow": ["mine"]}})

    host = await claw.start()

    expected = {e.name: f"{e.dist.name} {e.dist.version}" for e in entry_points(group="openclaw")}
    assert {info.id: info.source for info in host.plugins} == expected
    assert expected["mine"] == "my-plugin 2.0" and not host.plugins.failures


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs /dev/full")
def test_output_to_a_full_disk_is_one_line_of_error(claw):
    with Path("/dev/full").open("w") as full:
        command = [claw.python, "-m", "openclaw", "--help"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, env=claw.env, text=True)
    assert done.returncode == 1
    assert done.stderr == "Error: a file cannot be written: No space left on device\n"
