"""Add one package to this install without breaking what is there."""

import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import Distribution
from pathlib import Path
from zipfile import ZipFile

from packaging.utils import canonicalize_name

from openclaw import ClawError, Host
from openclaw_admin.plugins import first_party
from openclaw_admin.plugins.packages import InstalledPackages, plugin_ids, requirements
from openclaw_admin.plugins.pip import Pip, PlannedPackage
from openclaw_admin.plugins.sources import InstallSource
from openclaw_commons.console import echo

Consent = Callable[[str, Iterable[str]], None]
"""Shows the user what is to be installed and its files, and raises if they decline."""


class Installation:
    """Fetches, checks and installs one package and its dependencies."""

    def __init__(
        self, host: Host, source: InstallSource, scratch: Path, links: Sequence[Path]
    ) -> None:
        self._host, self._source, self._installed = host, source, InstalledPackages()
        self._pip = Pip(host, scratch, links)
        folders = [*links, *map(Path, host.env.get("PIP_FIND_LINKS", "").split())]
        self._pins = first_party.pins(self._installed, folders, scratch)
        self._present = {name for name in first_party.FOLDERS if name in self._installed}

    def run(self, consent: Consent, *, editable: bool) -> list[str]:
        """Install it, and return the ids of its plugins."""
        source, pip = self._source, self._pip
        if source.target in self._present:
            return self._add_extras(source.target)
        target = self._locate()
        pip.pin(self._pins)
        if source.needs_building:
            consent(f"{source.shown} has to be built, which runs its code.", source.files())
        echo(f"{'Building' if source.needs_building else 'Fetching'} {source.name or source.shown}")
        may_build = not source.is_name or source.name in first_party.FOLDERS
        wheel, package = pip.fetch(target, build=may_build)
        name = canonicalize_name(package.name)
        self._check(name, package)
        if not source.needs_building:
            with ZipFile(wheel) as archive:
                files = [each for each in archive.namelist() if ".dist-info/" not in each]
            needs = ", ".join(each.name for each in requirements(package)) or "nothing"
            consent(f"{name} {package.version}, from {source.shown}. It needs {needs}.", files)

        planned = self._plan_dependencies(name, self._pins.get(name) or wheel.as_uri())
        if editable:
            itself = ["--editable", str(source.path)]
        elif source.is_name and name not in first_party.FOLDERS:
            itself = [f"--only-binary={name}", f"{name}=={package.version}"]
        else:
            itself = [f"{name} @ {target}"]
        pip.install(*itself, *(each.requirement for each in planned))
        echo(f"Installed {name} {package.version} in {sys.prefix}")
        if planned:
            echo(f"With it: {', '.join(map(str, planned))}")
        return plugin_ids(package)

    def _add_extras(self, name: str) -> list[str]:
        """One of ours is never installed again, but what its extras need can be added."""
        self._pip.pin(self._pins)
        if not (planned := self._plan_dependencies(name, self._pins[name])):
            echo(f"{name}{self._source.extras} is installed already, and is updated with claw.")
            return []
        self._pip.install(*(each.requirement for each in planned))
        echo(f"Installed {', '.join(map(str, planned))} in {sys.prefix}")
        now = InstalledPackages()
        return [plugin for each in planned for plugin in plugin_ids(now[each.name])]

    def _plan_dependencies(self, name: str, address: str) -> list[PlannedPackage]:
        limits = self._installed.limits(without=name)
        planned = self._pip.plan(f"{name}{self._source.extras} @ {address}", limits)
        return [each for each in planned if each.name not in {name, *self._present}]

    def _locate(self) -> str:
        """Return what pip is to fetch. Ours may be named by a path or a URL, if not installed."""
        source = self._source
        if source.name not in self._pins:
            return source.target
        if source.name in self._present:
            raise ClawError(
                f"{source.name} is part of this install, and is replaced only with claw itself. "
                "Add a part by its name, as in `claw plugins install telegram`."
            )
        if not source.is_name and source.name in first_party.FOLDERS:
            self._pins[source.name] = source.target
        first_party.refuse_missing(self._pins[source.name])
        return self._pins[source.name]

    def _check(self, name: str, package: Distribution) -> None:
        ids = plugin_ids(package)
        if not ids and name not in first_party.FOLDERS:
            is_bare = self._source.is_name and not name.startswith("openclaw-")
            raise ClawError(
                f"{name} is not a plugin, and was not installed: "
                "it has no entry point under [project.entry-points.openclaw]."
                + (f" A plugin's package is usually named openclaw-{name}." if is_bare else "")
            )
        for other in self._host.plugins:
            if other.id in ids and self._installed.package_of(other) != name:
                raise ClawError(
                    f"{other.source} is already the plugin {other.id}. Remove it first."
                )
        for each in requirements(package):
            held = self._installed[each.name].version if each.name in self._present else None
            if held and not each.specifier.contains(held, prereleases=True):
                raise ClawError(
                    f"{name} needs {each.name}{each.specifier}, and this install has {held}. "
                    "Nothing was changed."
                )
