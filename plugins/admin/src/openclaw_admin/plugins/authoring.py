"""`claw plugins new` and `test`."""

import builtins
import keyword
import re
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import NamedTuple

import click

from openclaw import ClawError
from openclaw_admin.hosts import loaded_host
from openclaw_admin.plugins import first_party
from openclaw_commons.console import echo

TEMPLATES = Path(__file__).with_name("templates")


class PluginKind(NamedTuple):
    """A kind of plugin that `claw plugins new` can write."""

    summary: str
    registry: str | None = None
    """Where in the registry it puts something under the plugin's name."""
    needs: tuple[str, ...] = ()


KINDS = {
    "hook": PluginKind("A hook for OpenClaw"),
    "tool": PluginKind("A tool for OpenClaw's agents", "tools"),
    "channel": PluginKind(
        "A chat channel for OpenClaw", "channels", ("openclaw-messaging", "aiohttp")
    ),
    "provider": PluginKind("A model provider for OpenClaw", "providers", ("openclaw-commons",)),
    "memory": PluginKind("A memory backend for OpenClaw", "memory_backends", ("openclaw-commons",)),
    "routing": PluginKind("A routing tier for OpenClaw's nodes", "routing_tiers"),
}


@click.command()
@click.argument("name")
@click.option("--kind", type=click.Choice(list(KINDS)), default="hook", show_default=True)
def new(name: str, kind: str) -> None:
    """Write a working plugin, with tests, in ./NAME."""
    plugin = name.lower().replace("_", "-").removeprefix("openclaw-")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", plugin) or len(plugin) > 40:
        raise ClawError(
            f"{name!r} cannot name a package. Use up to 40 of a-z, 0-9 and single hyphens, "
            "starting with a letter, as in dice-roller."
        )
    folder, word = Path(name), plugin.replace("-", "_")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ClawError(f"./{name} is there already. Choose another name, or move it away.")
    values = {
        "id": plugin,
        "package": f"openclaw-{plugin}",
        "module": f"openclaw_{word}",
        "function": f"{word}_tool" if _is_reserved(word) else word,
        "Class": f"{word.removesuffix(f'_{kind}')}_{kind}".title().replace("_", ""),
        "summary": KINDS[kind].summary,
        "version": version("openclaw-core"),
    }
    _refuse_if_taken(values, kind)
    files = _render(kind, values)
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    echo(f"Wrote ./{name}. Its code starts in src/{values['module']}/__init__.py. Next:\n")
    echo(f"  cd {name}")
    if not find_spec("openclaw_testkit"):
        echo("  claw plugins install testkit")
    echo("  claw plugins test\n  claw plugins install -e .")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def test(arguments: tuple[str, ...]) -> None:
    """Run pytest here, in claw's own Python."""
    if not find_spec("openclaw_testkit"):
        raise ClawError("the test kit is not installed. Run `claw plugins install testkit`.")
    sys.exit(subprocess.call([sys.executable, "-P", "-m", "pytest", *arguments]))


def _is_reserved(word: str) -> bool:
    """A tool's function cannot have a name that its module needs for something else."""
    used = ("tool", "hookimpl", "register_tools")
    return keyword.iskeyword(word) or hasattr(builtins, word) or word in used


def _refuse_if_taken(values: dict[str, str], kind: str) -> None:
    host, plugin = loaded_host(), values["id"]
    taken = {info.id: f"the plugin from {info.source}" for info in host.plugins}
    if registry := KINDS[kind].registry:
        owners = getattr(host.registry, registry).owners
        if owner := owners.get(values["function" if kind == "tool" else "id"]):
            taken.setdefault(plugin, f"a {kind} of the {owner} plugin")
    packages = (*first_party.FOLDERS, *first_party.FOREIGN_NAMES)
    if values["package"] in packages or plugin in first_party.SHORT_NAMES:
        taken.setdefault(plugin, "another package")
    if plugin in taken:
        raise ClawError(f"{plugin!r} already names {taken[plugin]}. Try my-{plugin}.")


def _render(kind: str, values: dict[str, str]) -> dict[str, str]:
    """Return the files by path. Templates end in .in, so that no tool takes them for code."""

    def fill(file: Path, **more: str) -> str:
        return Template(file.read_text(encoding="utf-8")).substitute(values, **more)

    own, module = TEMPLATES / kind, values["module"]
    needs = "".join(f', "{each}"' for each in KINDS[kind].needs)
    files = {
        "README.md": fill(TEMPLATES / "README.md.in", about=fill(own / "about.md.in").strip()),
        "pyproject.toml": fill(TEMPLATES / "pyproject.toml.in", needs=needs),
        ".gitignore": fill(TEMPLATES / "gitignore.in"),
        f"tests/test_{module}.py": fill(own / "tests.py.in"),
    }
    for file in own.glob("src/*.py.in"):
        files[f"src/{module}/{file.stem}"] = fill(file)
    return files
