"""Find installed plugins without importing them."""

import importlib.util
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import Distribution, entry_points
from pathlib import Path
from typing import NamedTuple

from openclaw.plugin import PROJECT


class FoundPlugin(NamedTuple):
    """A plugin that `load` would import."""

    id: str
    load: Callable[[], object]
    source: str = ""


def discover(folder: Path) -> Iterator[FoundPlugin]:
    """Yield the entry points of our group, then the single-file plugins in `folder`."""
    for entry in entry_points(group=PROJECT):
        yield FoundPlugin(
            entry.name, entry.load, _name_and_version(entry.dist) if entry.dist else ""
        )
    for file in sorted(folder.glob("[!._]*.py")):
        yield FoundPlugin(file.stem, partial(_import_file, file), str(file))


def _name_and_version(package: Distribution) -> str:
    """`package.metadata` would parse each README as an e-mail, on every run of `claw`."""
    text = package.read_text("METADATA") or package.read_text("PKG-INFO") or ""
    fields = (re.search(rf"(?m)^{name}: (\S+)", text) for name in ("Name", "Version"))
    return " ".join(field[1] for field in fields if field)


def _import_file(file: Path) -> object:
    spec = importlib.util.spec_from_file_location(f"openclaw_local_{file.stem}", file)
    assert spec and spec.loader
    # Dataclasses and pydantic look a class's module up by name.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
