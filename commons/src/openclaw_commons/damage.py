"""Replacing a damaged SQLite file that holds only what can be made again.

The file is in use when the damage shows, so it is marked then, and deleted when next opened.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from openclaw import ClawError

_SIGNS = ("malformed", "not a database", "no such table", "vtable constructor", "corrupt")
_MARK = "damaged"


def is_damage(error: Exception) -> bool:
    cause = str(error).rpartition(".sqlite: ")[2]  # The file's path may hold any word.
    return isinstance(error, ClawError) and any(sign in cause for sign in _SIGNS)


@asynccontextmanager
async def noting_damage(folder: Path) -> AsyncIterator[None]:
    """Mark the folder as damaged if the block fails with a sign of that."""
    try:
        yield
    except ClawError as error:
        if is_damage(error):
            await asyncio.to_thread((folder / _MARK).touch)
        raise


def clear_if_damaged(folder: Path, *names: str) -> None:
    """Delete these SQLite files if their folder was marked as damaged. This blocks."""
    if (folder / _MARK).exists():
        for name in names:
            for suffix in ("", "-wal", "-shm"):
                (folder / f"{name}{suffix}").unlink(missing_ok=True)
        (folder / _MARK).unlink(missing_ok=True)
