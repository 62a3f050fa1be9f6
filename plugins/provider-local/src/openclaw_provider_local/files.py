"""Which model is on this machine, and whether another would fit. Everything here blocks."""

import shutil
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import psutil  # type: ignore[import-untyped]

from openclaw import ClawError, Paths
from openclaw_provider_local.choices import CHOICES, HubModel
from openclaw_provider_local.settings import BuiltinModel


class ModelFile(NamedTuple):
    """A model on this machine."""

    name: str
    gguf: Path
    source: Path | None = None
    """The folder of safetensors from which `gguf` is yet to be made."""


def folder_of(paths: Paths) -> Path:
    return paths.cache / "models"


def gguf_of(paths: Paths, choice: HubModel) -> Path:
    return folder_of(paths) / f"{choice.id}.gguf"


def remove_unfinished(paths: Paths) -> None:
    """Delete what downloads and conversions have left, which may be gigabytes."""
    for choice in CHOICES:
        gguf = gguf_of(paths, choice)
        shutil.rmtree(gguf.with_suffix(""), ignore_errors=True)
        Path(f"{gguf}.part").unlink(missing_ok=True)


def wanted(settings: BuiltinModel) -> list[HubModel]:
    return [each for each in CHOICES if settings.model in ("auto", each.id)]


def find(paths: Paths, settings: BuiltinModel) -> ModelFile | None:
    """Return the model that needs no download, if there is one."""
    if settings.path:
        return _at_path(paths, paths.resolve(settings.path))
    files = (ModelFile(each.name, gguf_of(paths, each)) for each in wanted(settings))
    return next((each for each in files if each.gguf.exists()), None)


def _at_path(paths: Paths, path: Path) -> ModelFile:
    if path.is_file() and path.suffix.lower() == ".gguf":
        return ModelFile(path.stem, path)
    if not path.is_dir():
        raise ClawError(f"builtinModel.path: {path} is neither a GGUF file nor a folder")
    # Beside a model there may be its part for pictures, and its own later parts.
    ggufs = [
        each
        for each in sorted(path.glob("*.gguf"))
        if "mmproj" not in each.name and ("-of-" not in each.name or "-00001-of-" in each.name)
    ]
    if len(ggufs) > 1:
        names = ", ".join(each.name for each in ggufs)
        raise ClawError(f"builtinModel.path: {path} holds {names}. Name one of them")
    if ggufs:
        return ModelFile(ggufs[0].stem, ggufs[0])
    if not (weights := sorted(path.glob("*.safetensors"))):
        raise ClawError(f"builtinModel.path: {path} holds no GGUF or safetensors file")
    version = sha256(repr([(each, each.stat().st_mtime_ns) for each in weights]).encode())
    gguf = folder_of(paths) / f"own-{version.hexdigest()[:12]}.gguf"
    return ModelFile(path.name, gguf, None if gguf.exists() else path)


def free_memory() -> int:
    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # A container's limit, where it has one.
        return min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free
