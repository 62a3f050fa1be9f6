"""A socket that only this user can reach: a file in the state directory, or on Windows a pipe."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

SCHEME = "socket:"
# macOS allows 104 bytes, and Linux 108, with the closing zero.
_LONGEST_PATH = 103


@contextmanager
def connector(url: str) -> Iterator[aiohttp.BaseConnector]:
    """Yield a connector for a `socket:` URL, which can connect only until the block ends."""
    address = url.removeprefix(SCHEME)
    if sys.platform == "win32":
        yield aiohttp.NamedPipeConnector(address)
        return
    with short_path(Path(address)) as short:
        yield aiohttp.UnixConnector(short)


@contextmanager
def short_path(path: Path) -> Iterator[str]:
    """Yield a path to the same file that fits in a socket's address."""
    if len(os.fsencode(path)) <= _LONGEST_PATH:
        yield str(path)
        return
    with TemporaryDirectory(dir="/tmp") as folder:  # TMPDIR may be too long as well.
        (link := Path(folder, "state")).symlink_to(path.parent)
        yield str(link / path.name)
