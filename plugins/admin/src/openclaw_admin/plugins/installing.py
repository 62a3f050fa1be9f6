"""`claw plugins install` and `uninstall`."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from packaging.utils import canonicalize_name

from openclaw import ClawError, Host
from openclaw_admin import gateway
from openclaw_admin.hosts import configured_host, find_plugin, refuse_if_needed, warn
from openclaw_admin.plugins import first_party, sources
from openclaw_admin.plugins.installation import Installation
from openclaw_admin.plugins.packages import InstalledPackages, plugin_ids
from openclaw_admin.plugins.pip import Pip
from openclaw_commons.console import echo, exact

FILES_SHOWN = 30


@click.command(short_help="Install a plugin by path, wheel, git URL or name.")
@click.argument("source")
@click.option("-e", "--editable", is_flag=True, help="Run a folder's code where it is.")
@click.option(
    "-f",
    "--find-links",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Also look in this folder of wheels.",
)
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
def install(source: str, editable: bool, find_links: tuple[Path, ...], yes: bool) -> None:
    """Install or update a plugin. SOURCE is a folder, a wheel, a git URL or a package's name.

    This project's own packages, such as telegram or testkit, come from where this install came
    from, or from --find-links, and never from an index. At a terminal it shows the source and
    asks before any of the plugin's code runs.
    """
    wanted, host = sources.read(source), configured_host()
    if editable and not (wanted.path and wanted.path.is_dir()):
        raise ClawError("-e takes a folder, as in `claw plugins install -e ./dice`")
    is_trusted = yes or editable or (wanted.is_name and wanted.name in first_party.FOLDERS)

    def consent(what: str, files: Iterable[str]) -> None:
        if not is_trusted and sys.stdin.isatty():
            _ask(what, files)

    with TemporaryDirectory(prefix="claw-install-") as scratch:
        installation = Installation(host, wanted, Path(scratch), find_links)
        ids = installation.run(consent, editable=editable)
    _report(ids)


@click.command()
@click.argument("name")
def uninstall(name: str) -> None:
    """Remove a plugin's package, and keep its settings."""
    host, installed = configured_host(), InstalledPackages()
    package: str = canonicalize_name(name)
    package = first_party.SHORT_NAMES.get(package, package)
    found = installed.get(package)
    is_ours_or_plugin = found and (package in first_party.FOLDERS or plugin_ids(found))
    if not is_ours_or_plugin or any(info.id == name for info in host.plugins):
        info = find_plugin(host, name)
        if not (owner := installed.package_of(info)):
            raise ClawError(f"{info.id} is a file of yours. Delete {info.source}, or disable it.")
        package = owner
    ids = plugin_ids(installed[package])
    if package == "openclaw-suite":
        raise ClawError("that is claw itself. Remove it with the tool that installed it.")
    if others := installed.dependents(package):
        instead = f" Switch it off with `claw plugins disable {ids[0]}`." if ids else ""
        raise ClawError(f"{package} stays, since it is needed by {', '.join(others)}.{instead}")
    for plugin in ids:
        refuse_if_needed(host, plugin)
    live = gateway.live_plugins()
    with TemporaryDirectory(prefix="claw-install-") as scratch:
        Pip(host, Path(scratch)).uninstall(package)
    if package in InstalledPackages():
        raise ClawError(f"pip left {package} in place, since it is outside {sys.prefix}")
    echo(f"Uninstalled {package}.")
    _mention_settings(host, ids)
    if live and any(gateway.runs_in(live, plugin) for plugin in ids):
        gateway.ask_for_restart()


def _ask(what: str, files: Iterable[str]) -> None:
    click.echo(exact(what))
    names = list(files)
    for name in names[:FILES_SHOWN]:
        click.echo(f"  {exact(name)}")
    if len(names) > FILES_SHOWN:
        click.echo(f"  and {len(names) - FILES_SHOWN} more")
    click.echo("A plugin runs with your keys, files and chats, and nothing confines it.")
    click.confirm("Install it?", abort=True)


def _report(ids: Sequence[str]) -> None:
    """Load each plugin in a new process, since this one knows the packages as they were."""
    needs_restart = False
    env = os.environ | {"PYTHONIOENCODING": "utf-8"}
    for plugin in ids:
        info = [sys.executable, "-P", "-m", "openclaw", "plugins", "info", "--json", "--", plugin]
        done = subprocess.run(info, env=env, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise ClawError(f"{plugin} is installed, but cannot be checked:\n{done.stderr.strip()}")
        facts = json.loads(done.stdout[done.stdout.rfind('{\n  "id"') :])  # A plugin may print.
        if facts["state"] == "failed":
            raise ClawError(f"{plugin} is installed, but does not load: {exact(facts['reason'])}")
        if facts["state"] == "disabled":
            warn(f"{plugin} is off: {facts['reason']}. Run `claw plugins enable {plugin}`.")
        else:
            echo(f"The plugin {plugin} loads. See `claw plugins info {plugin}`.")
            needs_restart = True
    if ids and Path(sys.prefix, "uv-receipt.toml").exists():
        echo("`uv tool upgrade` drops what uv did not install, so install it again after one.")
    if needs_restart and gateway.live_plugins():
        gateway.ask_for_restart()


def _mention_settings(host: Host, ids: Sequence[str]) -> None:
    for key in ("allow", "deny", "entries"):
        for plugin in set(ids) & set(map(str, host.config.value(f"plugins.{key}") or ())):
            echo(f"plugins.{key} in {host.paths.config} still names {plugin}.")
