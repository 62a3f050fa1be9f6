"""Find installed plugins without importing them.

It finds what `importlib.metadata.entry_points` does, as a test checks. Using that would make
`claw --help` a third slower, most of it in importing `email` and `zipfile`.
"""

import importlib.util
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from openclaw.plugin import PROJECT

_OUR_GROUP = re.compile(rf"^\[{PROJECT}\]$(.*?)(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
_ENTRY = re.compile(r"^\s*([^#=\s][^=\n]*?)\s*=\s*([\w.]+):?([\w.]*)", re.MULTILINE)


class FoundPlugin(NamedTuple):
    """A plugin that `load` would import."""

    id: str
    load: Callable[[], object]
    source: str = ""


def discover(folder: Path) -> Iterator[FoundPlugin]:
    """Yield the entry points of our group, then the single-file plugins in `folder`."""
    for metadata in _metadata_folders():
        with suppress(OSError):
            text = (metadata / "entry_points.txt").read_text(encoding="utf-8", errors="replace")
            name, _, version = metadata.stem.partition("-")
            source = f"{name.replace('_', '-')} {version}".strip()
            for plugin, module, attribute in _ENTRY.findall("".join(_OUR_GROUP.findall(text))):
                yield FoundPlugin(plugin, partial(resolve_name, f"{module}:{attribute}"), source)
    for file in sorted(folder.glob("[!._]*.py")):
        yield FoundPlugin(file.stem, partial(_import_file, file), str(file))


def _metadata_folders() -> Iterable[Path]:
    """Return one for each installed package. The first of a name on the path wins."""
    found: dict[str, Path] = {}
    for folder in sys.path:
        with suppress(OSError):
            for name in sorted(os.listdir(folder or ".")):  # noqa: PTH208
                if name.endswith((".dist-info", ".egg-info")):
                    project = name.rpartition(".")[0].partition("-")[0]
                    found.setdefault(project.lower().replace(".", "_"), Path(folder, name))
    return found.values()


def _import_file(file: Path) -> object:
    spec = importlib.util.spec_from_file_location(f"openclaw_local_{file.stem}", file)
    assert spec and spec.loader
    # Dataclasses and pydantic look a class's module up by name.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
