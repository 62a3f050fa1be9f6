"""Give every package a new version: `python build_backend/set_version.py 0.2.0`."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from packaging.version import Version
from workspace import members

ROOT = Path(__file__).resolve().parent.parent


def set_version(version: Version) -> None:
    packages = members(ROOT)
    files = [ROOT / "pyproject.toml", *(one.folder / "pyproject.toml" for one in packages.values())]
    files.append(packages["openclaw-client"].folder / "src/openclaw_client/__init__.py")
    places = re.compile(rb'(?im)(^version = "|"openclaw-[\w\[\],-]+==)[^";]+')
    for file in files:
        file.write_bytes(places.sub(rb"\g<1>%s" % str(version).encode(), file.read_bytes()))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    set_version(Version(sys.argv[1]))
