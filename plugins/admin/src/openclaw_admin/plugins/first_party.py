"""This project's own packages. No index has them, so what one offers by their names is not ours.

Each name is therefore pinned to an address, and pip asks no index about a name that has one.
"""

import re
from collections.abc import Iterable
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname
from zipfile import ZipFile

from openclaw import ClawError
from openclaw_admin.plugins.packages import InstalledPackages, origin

_PLUGINS = """
    accounts admin agent approvals backup blobs-s3 canvas client dreaming embeddings-local gateway
    ledger mcp memory-core messaging migrate models node-host nodes provider-anthropic
    provider-local provider-ollama provider-openai router routing-bm25 routing-llm routing-recent
    scheduler service skill-loader terminal testkit tools tools-web transcription webchat whisper
"""
_CHANNELS = ("discord", "slack", "telegram", "whatsapp")
_BACKENDS = ("honcho", "lancedb", "qmd", "sqlite")

FOLDERS = {
    "openclaw-suite": "",
    **{f"openclaw-{name}": name for name in ("core", "commons", "skills")},
    **{f"openclaw-{name}": f"plugins/{name}" for name in _PLUGINS.split()},
    **{f"openclaw-channel-{name}": f"channels/{name}" for name in _CHANNELS},
    **{f"openclaw-memory-{name}": f"memory_backends/{name}" for name in _BACKENDS},
}
"""Where each is in the repository."""

SHORT_NAMES = {folder.rpartition("/")[2]: name for name, folder in FOLDERS.items() if folder}
SHORT_NAMES |= {"s3": "openclaw-blobs-s3", "local-embeddings": "openclaw-embeddings-local"}
SHORT_NAMES["heic"] = "openclaw-agent[heic]"
SHORT_NAMES["local"] = "openclaw-provider-local"

FOREIGN_NAMES = ("openclaw", "openclaw-memory")

_ROOT_PACKAGES = ("openclaw-suite", "openclaw-core")  # Their origin is the install's.
_NOWHERE = "never-from-an-index"


def pins(
    installed: InstalledPackages, wheel_folders: Iterable[Path], scratch: Path
) -> dict[str, str]:
    """Return an address for each name: a stand-in if it is installed, else a source, else none."""
    version = installed["openclaw-core"].version
    origins = [
        origin(installed[name]).get("url", "") for name in _ROOT_PACKAGES if name in installed
    ]
    own_wheels = (url for url in origins if url.startswith("file:") and url.endswith(".whl"))
    folders = [*wheel_folders, *(_path(url).parent for url in own_wheels)]
    pinned = {name: (scratch / _NOWHERE / name).as_uri() for name in (*FOLDERS, *FOREIGN_NAMES)}
    for name in FOLDERS:
        pattern = f"{name.replace('-', '_')}-{version}-*.whl"
        if name in installed:
            pinned[name] = _metadata_only_wheel(name, installed[name], scratch).as_uri()
        elif wheels := [wheel for folder in folders for wheel in folder.glob(pattern)]:
            pinned[name] = wheels[0].resolve().as_uri()
        elif source := _beside_this_install(name, installed):
            pinned[name] = source
    return pinned


def refuse_missing(text: str) -> None:
    """Explain it if this address, or pip's complaint, is about a name that has no source."""
    if not (found := re.search(rf"{_NOWHERE}[/\\]+([\w-]+)", text)):
        return
    if found[1] in FOREIGN_NAMES:
        raise ClawError(
            f"the package {found[1]!r} is somebody else's, and is never installed here. "
            "A plugin depends on openclaw-core."
        )
    raise ClawError(
        f"{found[1]} is part of this project, and is never taken from an index. Add "
        "`--find-links FOLDER` for a folder of the wheels that this install came from, "
        f"or first install {FOLDERS[found[1]] or '.'} of a checkout by its path."
    )


def _beside_this_install(name: str, installed: InstalledPackages) -> str | None:
    for known in _ROOT_PACKAGES:
        record = origin(installed[known]) if known in installed else {}
        if vcs := record.get("vcs_info"):
            address = f"{vcs['vcs']}+{record['url']}@{vcs['commit_id']}"
            return f"{address}#subdirectory={FOLDERS[name]}".removesuffix("#subdirectory=")
        if "dir_info" in record:
            root = _path(record["url"]).parent if FOLDERS[known] else _path(record["url"])
            if (root / FOLDERS[name] / "pyproject.toml").is_file():
                return (root / FOLDERS[name]).as_uri()
    return None


def _metadata_only_wheel(name: str, package: Distribution, folder: Path) -> Path:
    """Write a wheel with an installed package's metadata and no code, for pip to resolve with."""
    stem = f"{name.replace('-', '_')}-{package.version}"
    with ZipFile(file := folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", package.read_text("METADATA") or "")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return file


def _path(url: str) -> Path:
    return Path(url2pathname(urlsplit(url).path))
