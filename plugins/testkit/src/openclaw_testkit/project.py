"""Load the plugin under test from its project folder, whether it is installed or not."""

import os
import re
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest


def pytest_configure(config: pytest.Config) -> None:
    """Put the project's code and entry points first on the path, for `claw` processes too."""
    root = config.rootpath
    if not (file := root / "pyproject.toml").is_file():
        return
    project = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("project", {})
    if not (plugins := project.get("entry-points", {}).get("openclaw")):
        return
    scratch, patch = TemporaryDirectory(prefix="claw-project-"), pytest.MonkeyPatch()
    config.add_cleanup(scratch.cleanup)
    config.add_cleanup(patch.undo)
    name, version = project["name"], project.get("version", "0")
    record = Path(scratch.name, f"{re.sub(r'[-_.]+', '_', name)}-{version}.dist-info")
    record.mkdir()
    lines = ["[openclaw]", *(f"{plugin} = {target}" for plugin, target in plugins.items())]
    (record / "entry_points.txt").write_text("\n".join(lines), encoding="utf-8")
    (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n", encoding="utf-8")
    for folder in (root / "src" if (root / "src").is_dir() else root, scratch.name):
        patch.syspath_prepend(folder)
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
