"""Find installed plugins without importing them."""

import importlib.util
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
    origin: Distribution | Path | None = None

    @property
    def source(self) -> str:
        if isinstance(self.origin, Distribution):
            metadata = self.origin.metadata  # Slow to parse, so it is read only to be shown.
            return f"{metadata['Name']} {metadata['Version']}"
        return str(self.origin or "")


def discover(folder: Path) -> Iterator[FoundPlugin]:
    """Yield the entry points of our group, then the single-file plugins in `folder`."""
    for entry in entry_points(group=PROJECT):
        yield FoundPlugin(entry.name, entry.load, entry.dist)
    for file in sorted(folder.glob("[!._]*.py")):
        yield FoundPlugin(file.stem, partial(_import_file, file), file)


def _import_file(file: Path) -> object:
    spec = importlib.util.spec_from_file_location(f"openclaw_local_{file.stem}", file)
    assert spec and spec.loader
    # Dataclasses and pydantic look a class's module up by name.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
