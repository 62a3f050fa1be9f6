"""pip, run on this install. It is a dependency, so uv's and pipx's environments have it too."""

import json
import subprocess
import sys
from collections.abc import Iterable, Mapping
from importlib.metadata import Distribution, PathDistribution, version
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import Path as ZipPath

from packaging.utils import canonicalize_name
from packaging.version import Version

from openclaw import ClawError, Host
from openclaw_admin.plugins import first_party
from openclaw_commons.console import inert
from openclaw_commons.environment import inherited_env

OLDEST = "26.1"  # As in pyproject.toml, which says why.


class PlannedPackage(NamedTuple):
    """A package that pip would add or change."""

    name: str
    version: str
    address: str | None
    """None is an index."""

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def requirement(self) -> str:
        return f"{self.name} @ {self.address}" if self.address else f"{self.name}=={self.version}"


class Pip:
    """Runs pip with a scratch folder, and without the owner's keys."""

    def __init__(self, host: Host, scratch: Path, find_links: Iterable[Path] = ()) -> None:
        self._scratch = scratch
        self._links = [f"--find-links={folder.resolve().as_uri()}" for folder in find_links]
        # Builds get none of the owner's keys. pip keeps its own, or it would ask another index.
        self._env = inherited_env(host) | {
            name: value for name, value in host.env.items() if name.startswith("PIP_")
        }
        self._env |= {"PYTHONIOENCODING": "utf-8", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}

    def pin(self, addresses: Mapping[str, str]) -> None:
        """Take these packages from nowhere else. As variables, the pins hold inside builds too."""
        if Version(version("pip")) < Version(OLDEST):
            upgrade = f"{sys.executable} -m pip install --upgrade pip"
            raise ClawError(f"this needs pip {OLDEST} or newer. Run `{upgrade}`.")
        file = self._write("pins.txt", (f"{name} @ {url}" for name, url in addresses.items()))
        for name in ("PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT"):
            self._env[name] = f"{self._env.get(name, '')} {file}".strip()

    def fetch(self, target: str, *, build: bool) -> tuple[Path, Distribution]:
        """Return the wheel of one package, and its metadata. Without `build` none of it runs."""
        folder = self._scratch / "wheel"
        binary = [] if build else ["--only-binary=:all:"]
        self._run("wheel", "--no-deps", f"--wheel-dir={folder}", *binary, *self._links, target)
        (wheel,) = folder.glob("*.whl")
        inside = (each for each in ZipPath(wheel).iterdir() if each.name.endswith(".dist-info"))
        return wheel, PathDistribution(next(inside))

    def plan(self, requirement: str, limits: Iterable[str]) -> list[PlannedPackage]:
        """Return the packages that would be added or changed."""
        report = self._scratch / "report.json"
        options = ("--dry-run", "--prefer-binary", f"--report={report}", *self._links)
        self._run("install", *options, "-c", self._write("limits.txt", limits), requirement)
        return [_planned(each) for each in json.loads(report.read_bytes())["install"]]

    def install(self, *arguments: str) -> None:
        """Install exactly these. pip builds them all before it changes anything."""
        self._run("install", "--no-deps", "--force-reinstall", *self._links, *arguments)

    def uninstall(self, name: str) -> None:
        self._run("uninstall", "--yes", name)

    def _write(self, name: str, lines: Iterable[str]) -> str:
        (file := self._scratch / name).write_text("\n".join(lines), encoding="utf-8")
        return file.as_uri()  # pip splits a variable at spaces.

    def _run(self, *arguments: str) -> None:
        done = subprocess.run(
            [sys.executable, "-m", "pip", *arguments],
            env=self._env,
            cwd=self._scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            first_party.refuse_missing(done.stderr)
            conflict = done.stdout.partition("The conflict is caused by:")[2].partition("To fix")[0]
            raise ClawError(inert(f"pip failed:\n{done.stderr.strip()}{conflict.rstrip()}"))


def _planned(item: Mapping[str, Any]) -> PlannedPackage:
    metadata, record, address = item["metadata"], item["download_info"], None
    if item["is_direct"]:
        address = record["url"]
        if vcs := record.get("vcs_info"):
            address = f"{vcs['vcs']}+{address}@{vcs['commit_id']}"
        if "subdirectory" in record:
            address += f"#subdirectory={record['subdirectory']}"
    return PlannedPackage(canonicalize_name(metadata["name"]), metadata["version"], address)
